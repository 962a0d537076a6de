/* The cost of starpu_task_insert, measured as tasks.c does. This one source is built against StarPU
 * and against Rigel's layer.
 *
 *     insert_starpu HANDLES TASKS
 *
 * Each task adds a packed value to one of the handles, so one handle makes a chain. Prints ns per
 * task.
 */
#include <starpu.h>

#include "bench.h"

struct counter {
    _Alignas(64) long value;
};

static void add(void *buffers[], void *cl_arg) {
    long step;
    starpu_codelet_unpack_args(cl_arg, &step);
    *(long *)STARPU_VARIABLE_GET_PTR(buffers[0]) += step;
}

int main(int argc, char **argv) {
    static struct starpu_codelet codelet = {
        .cpu_funcs = {add}, .nbuffers = 1, .modes = {STARPU_RW}, .name = "add"};
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0,
         tasks = argc == 3 ? strtol(argv[2], NULL, 10) : 0, step = 3;
    require(count > 0 && tasks > 0, "usage: insert_starpu HANDLES TASKS");
    struct counter *counters = aligned_alloc(sizeof *counters, (size_t)count * sizeof *counters);
    starpu_data_handle_t *handles = calloc((size_t)count, sizeof *handles);
    require(counters && handles, "out of memory");
    require(starpu_init(NULL) == 0, "the runtime does not start");
    for (long i = 0; i < count; i++) {
        counters[i].value = 0;
        starpu_variable_data_register(&handles[i], STARPU_MAIN_RAM, (uintptr_t)&counters[i].value,
                                      sizeof(long));
    }

    double start = seconds_now();
    for (long task = 0, i = 0; task < tasks; task++, i = i + 1 == count ? 0 : i + 1)
        require(starpu_task_insert(&codelet, STARPU_RW, handles[i], STARPU_VALUE, &step,
                                   sizeof step, 0) == 0,
                "a task is refused");
    starpu_task_wait_for_all();
    double elapsed = seconds_now() - start;

    for (long i = 0; i < count; i++) {
        starpu_data_unregister(handles[i]);
        require(counters[i].value == step * (tasks / count + (i < tasks % count)),
                "a sum is wrong");
    }
    starpu_shutdown();
    printf("%.1f\n", 1e9 * elapsed / (double)tasks);
    free(counters);
    free(handles);
    return 0;
}
