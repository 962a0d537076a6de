/* What Rigel costs apart from its tasks, with no GPU.
 *
 *     footprint handles    resident bytes for each of a million handles, once a task has used each
 *     footprint start      ms for the process's first start and stop, with one task between
 */
#include <rigel.h>

#include "../bench.h"

#include <string.h>

enum {
    HANDLES = 1000000
};

static const rigel_config cpu_only = {.cuda_count = RIGEL_NONE};

static int increment(const rigel_call *call) {
    ++*(long *)call->data[0].ptr;
    return 0;
}

static const rigel_codelet codelet = {.name = "increment", .cpu = increment};

static double bytes_per_handle(void) {
    struct item {
        long value;
        rigel_handle handle;
    } *items = malloc(HANDLES * sizeof *items);
    require(items != NULL, "out of memory");
    for (long i = 0; i < HANDLES; i++)
        items[i] = (struct item){.value = i};
    must(rigel_init(&cpu_only));

    double before = peak_bytes();
    for (long i = 0; i < HANDLES; i++)
        must(rigel_register_variable(&items[i].handle, NULL, &items[i].value, sizeof(long)));
    for (long i = 0; i < HANDLES; i++)
        must(rigel_submit(&codelet, .data = {RIGEL_RW(items[i].handle)}));
    must(rigel_wait_all());
    double growth = peak_bytes() - before;

    must(rigel_shutdown());
    for (long i = 0; i < HANDLES; i++)
        require(items[i].value == i + 1, "a count is wrong");
    require(growth > 0, "this system does not report peak memory");
    free(items);
    return growth / HANDLES;
}

static double start_and_stop_ms(void) {
    long value = 0;
    rigel_handle handle;
    double start = seconds_now();
    must(rigel_init(&cpu_only));
    must(rigel_register_variable(&handle, NULL, &value, sizeof value));
    must(rigel_submit(&codelet, .data = {RIGEL_RW(handle)}));
    must(rigel_shutdown());
    double elapsed = seconds_now() - start;
    require(value == 1, "the task did not run");
    return 1e3 * elapsed;
}

int main(int argc, char **argv) {
    bool handles = argc == 2 && strcmp(argv[1], "handles") == 0;
    require(handles || (argc == 2 && strcmp(argv[1], "start") == 0),
            "usage: footprint handles|start");
    printf("%.2f\n", handles ? bytes_per_handle() : start_and_stop_ms());
    return 0;
}
