/* The display of what each memory node holds. Any thread may ask for it. It has no state, and its
 * figures may be from slightly different moments. */
#include "data/registry.h"

#include <inttypes.h>

/* A handle may end meanwhile, and is then left out. */
static size_t count_current(const rigel_handle *handles, size_t count, unsigned node) {
    size_t current = 0;
    for (size_t i = 0; i < count; i++) {
        rigel_replica_info replica;
        current +=
            !tolerate(rigel_get_replica(handles[i], device_of(node), &replica)) && replica.valid;
    }
    return current;
}

static void display_node(unsigned node, const rigel_handle *handles, size_t count) {
    char name[64], limit[64] = "no limit";
    starpu_memory_node_get_name(node, name, sizeof name);
    starpu_ssize_t total = starpu_memory_get_total(node);
    if (total >= 0)
        snprintf(limit, sizeof limit, "a limit of %zd", total);
    fprintf(stderr,
            "  node %u (%s): %zu bytes in use, %s; %zu of %zu handles are up to date here\n", node,
            name, starpu_memory_get_used(node), limit, count_current(handles, count, node), count);
}

void starpu_data_display_memory_stats(void) {
    die_if(check_up(UNSITED));
    size_t count;
    rigel_handle *roots = handles_list_roots(&count);
    for (size_t i = 0; i < count; i++) /* the layer's own handle is left out */
        if (roots[i].index == dummy_handle->rigel.index)
            roots[i] = roots[--count];
    rigel_host_info host;
    require(rigel_get_host(&host));
    fputs("Memory:\n", stderr);
    for (unsigned node = 0; node_exists(node); node++)
        display_node(node, roots, count);
    fprintf(stderr,
            "  data without a home: at most %zu bytes in main memory, %" PRIu64
            " written to disk, %" PRIu64 " read back\n",
            host.memory_peak, host.bytes_written, host.bytes_read);
    free(roots);
}
