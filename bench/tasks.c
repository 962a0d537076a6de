/* The cost of a near-empty task, from the first submit to the end of the wait.
 *
 *     tasks HANDLES TASKS
 *
 * Tasks go round-robin over the handles, so one handle makes a chain. Prints ns per task.
 */
#include <rigel.h>

#include "bench.h"

struct counter {
    _Alignas(64) long value;
};

static int increment(const rigel_call *call) {
    ++*(long *)call->data[0].ptr;
    return 0;
}

static const rigel_codelet codelet = {.name = "increment", .cpu = increment};

int main(int argc, char **argv) {
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0,
         tasks = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    require(count > 0 && tasks > 0, "usage: tasks HANDLES TASKS");
    struct counter *counters = aligned_alloc(sizeof *counters, (size_t)count * sizeof *counters);
    rigel_handle *handles = calloc((size_t)count, sizeof *handles);
    require(counters && handles, "out of memory");
    must(rigel_init(&(rigel_config){.cuda_count = RIGEL_NONE}));
    for (long i = 0; i < count; i++) {
        counters[i].value = 0;
        must(rigel_register_variable(&handles[i], NULL, &counters[i].value, sizeof(long)));
    }

    double start = seconds_now();
    for (long task = 0, i = 0; task < tasks; task++, i = i + 1 == count ? 0 : i + 1)
        must(rigel_submit(&codelet, .data = {RIGEL_RW(handles[i])}));
    must(rigel_wait_all());
    double elapsed = seconds_now() - start;

    for (long i = 0; i < count; i++) {
        must(rigel_unregister(handles[i]));
        require(counters[i].value == tasks / count + (i < tasks % count), "a count is wrong");
    }
    must(rigel_shutdown());
    printf("%.1f\n", 1e9 * elapsed / (double)tasks);
    free(counters);
    free(handles);
    return 0;
}
