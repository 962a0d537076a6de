/* A chain of TASKS near-empty tasks on StarPU, measured as tasks.c does. It fills the task struct
 * directly, which is StarPU's fastest way to submit. */
#include <starpu.h>

#include "bench.h"

static void add_one(void *buffers[], void *unused) {
    (void)unused;
    ++*(long *)STARPU_VARIABLE_GET_PTR(buffers[0]);
}

int main(int argc, char **argv) {
    static struct starpu_codelet codelet = {
        .cpu_funcs = {add_one}, .nbuffers = 1, .modes = {STARPU_RW}};
    long tasks = argc == 2 ? strtol(argv[1], NULL, 10) : 0, counter = 0;
    require(tasks > 0, "usage: tasks_starpu TASKS");
    require(starpu_init(NULL) == 0, "StarPU does not start");
    starpu_data_handle_t handle;
    starpu_variable_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)&counter, sizeof counter);

    double start = seconds_now();
    for (long i = 0; i < tasks; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &codelet;
        task->handles[0] = handle;
        require(starpu_task_submit(task) == 0, "StarPU refuses the task");
    }
    starpu_task_wait_for_all();
    double elapsed = seconds_now() - start;

    starpu_data_unregister(handle);
    starpu_shutdown();
    require(counter == tasks, "the count is wrong");
    printf("%.1f\n", 1e9 * elapsed / (double)tasks);
    return 0;
}
