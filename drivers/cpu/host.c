#include "device/host.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/status.h"
#include "cpu/quota.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/linux.h>
#include <stdlib.h>
#include <string.h>

static struct {
    hwloc_topology_t topology;
    hwloc_bitmap_t mask;
    char mask_text[256];
    hwloc_obj_t *cores; /* those that meet the mask, neighbours first */
    int core_count;
    double quota;
} host;

struct host_share host_share;

/* hwloc loads its plug-ins with the first topology and unloads them with the last, which is half of
 * a start and stop. So one that is empty stays until the library goes. */
static hwloc_topology_t keeper;

__attribute__((destructor)) static void drop_keeper(void) {
    if (keeper)
        hwloc_topology_destroy(keeper);
    keeper = NULL;
}

/* What is left out here takes hundreds of files to find. */
static void limit_discovery(void) {
    unsigned long flags = 0;
#if HWLOC_API_VERSION >= 0x00020500
    flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING; /* or it visits every core, other jobs' too */
#endif
#if HWLOC_API_VERSION >= 0x00020800
    flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
             HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
    hwloc_topology_set_flags(host.topology, flags);
    hwloc_topology_set_type_filter(host.topology, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(host.topology, HWLOC_OBJ_L2CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
}

static rigel_status load_topology(void) {
    if (!keeper && hwloc_topology_init(&keeper) != 0)
        keeper = NULL;
    if (hwloc_topology_init(&host.topology) != 0)
        return fail(RIGEL_ENOMEM, "hwloc cannot start: %s", strerror(errno));
    limit_discovery();
    if (hwloc_topology_load(host.topology) != 0)
        return fail(RIGEL_ESYSTEM, "hwloc cannot read the machine: %s", strerror(errno));
    return RIGEL_OK;
}

/* The list has neighbours first, so a process's cores share their caches. */
static void keep_own_share(void) {
    int first, count = share_of(host_share.cores, host.core_count, &first);
    if (settings.cpu_workers > count)
        return;
    for (int i = 0; i < host.core_count; i++)
        if (i < first || i >= first + count)
            hwloc_bitmap_andnot(host.mask, host.mask, host.cores[i]->cpuset);
    memmove(host.cores, host.cores + first, (size_t)count * sizeof(hwloc_obj_t));
    host.core_count = count;
}

rigel_status host_open(void) {
    rigel_status status = load_topology();
    if (status)
        return status;
    int depth = hwloc_get_type_or_below_depth(host.topology, HWLOC_OBJ_CORE);
    host.mask = hwloc_bitmap_alloc();
    host.cores = calloc(hwloc_get_nbobjs_by_depth(host.topology, depth), sizeof(hwloc_obj_t));
    if (!host.mask || !host.cores)
        return fail(RIGEL_ENOMEM, "out of memory for the list of cores");

    /* The process's mask and not this thread's, which OpenMP may have pinned to one core. */
    hwloc_const_cpuset_t machine = hwloc_topology_get_allowed_cpuset(host.topology);
    if (hwloc_get_cpubind(host.topology, host.mask, HWLOC_CPUBIND_PROCESS) != 0 ||
        !hwloc_bitmap_intersects(host.mask, machine))
        hwloc_bitmap_copy(host.mask, machine);
    hwloc_bitmap_and(host.mask, host.mask, machine);
    hwloc_bitmap_list_snprintf(host.mask_text, sizeof host.mask_text, host.mask);

    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(host.topology, depth, core));)
        if (hwloc_bitmap_intersects(core->cpuset, host.mask))
            host.cores[host.core_count++] = core;
    if (host.core_count == 0)
        return fail(RIGEL_ESYSTEM, "hwloc finds no core among CPUs %s", host.mask_text);
    keep_own_share();
    hwloc_bitmap_list_snprintf(host.mask_text, sizeof host.mask_text, host.mask);
    host.quota = cpu_quota("") / MAX(host_share.quota.count, 1);
    return RIGEL_OK;
}

void host_close(void) {
    free(host.cores);
    hwloc_bitmap_free(host.mask);
    if (host.topology)
        hwloc_topology_destroy(host.topology);
    memset(&host, 0, sizeof host);
}

void host_describe(rigel_machine_info *info) {
    hwloc_obj_t package = hwloc_get_obj_by_type(host.topology, HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    info->cpu_model = model ? model : "unknown";
    info->packages = hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_PACKAGE);
    info->cores = hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_CORE);
    info->threads = hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_PU);
    info->allowed_cpus = host.mask_text;
    info->allowed_cores = host.core_count;
    info->cpu_quota = host.quota;
    info->hwloc_version = HWLOC_VERSION;
}

int host_allowance(void) {
    /* Rounded down: a worker beyond the quota gets the whole process throttled. */
    if (host.quota > 0 && host.quota < host.core_count)
        return MAX(1, (int)host.quota);
    return host.core_count;
}

static hwloc_obj_t core_of(int worker) {
    return host.cores[worker % host.core_count];
}

int host_distance(int worker, int other) {
    hwloc_obj_t shared =
        hwloc_get_common_ancestor_obj(host.topology, core_of(worker), core_of(other));
    return core_of(worker)->depth - shared->depth;
}

/* Binds to the part of `wanted` inside the mask, or to the whole mask if there is none. */
static void place_within(hwloc_const_cpuset_t wanted) {
    hwloc_bitmap_t set = hwloc_bitmap_dup(host.mask);
    if (!set)
        return;
    if (wanted && hwloc_bitmap_intersects(set, wanted))
        hwloc_bitmap_and(set, set, wanted);
    if (hwloc_set_cpubind(host.topology, set, HWLOC_CPUBIND_THREAD) != 0)
        log_line(settings.bind_cores ? LOG_WARNING : LOG_DEBUG, "cannot bind a thread: %s",
                 strerror(errno));
    hwloc_bitmap_free(set);
}

void host_place_worker(int worker) {
    place_within(settings.bind_cores ? core_of(worker)->cpuset : NULL);
}

void host_place_near(const struct device *device) {
    hwloc_bitmap_t near = hwloc_bitmap_alloc();
    struct phrase path = phrase_of("/sys/bus/pci/devices/%s/local_cpus", device->pci_address);
    bool known =
        near && *device->pci_address && hwloc_linux_read_path_as_cpumask(path.chars, near) == 0;
    place_within(known ? near : NULL);
    hwloc_bitmap_free(near);
}
