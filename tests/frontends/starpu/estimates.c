/* Expected lengths, bounds and counts. A sleep lasts at least as long as it was asked to, so these
 * tests hold on a machine of any speed. */
#include "scene.h"

#include <math.h>

static void sleep_2_ms(void *buffers[], void *cl_arg) {
    (void)buffers, (void)cl_arg;
    usleep(2000);
}

static struct starpu_codelet sleeping = {.cpu_funcs = {sleep_2_ms},
                                         .cuda_funcs = {sleep_2_ms},
                                         .nbuffers = 1,
                                         .modes = {STARPU_R},
                                         .name = "sleeping"};

static double expected_on(int worker, starpu_data_handle_t handle) {
    struct starpu_task *task = task_on(&sleeping, handle);
    double length =
        starpu_task_expected_length(task, starpu_worker_get_perf_archtype(worker, 0), 0);
    starpu_task_destroy(task);
    return length;
}

static void run_on(int worker, starpu_data_handle_t handle, int count) {
    for (int i = 0; i < count; i++)
        OK(starpu_task_insert(&sleeping, STARPU_R, handle, STARPU_EXECUTE_ON_WORKER, worker, 0));
    OK(starpu_task_wait_for_all());
}

TEST(lengths_and_bounds_come_from_the_tasks_that_have_run) {
    static char bytes[4096];
    double bound, integer_bound;
    starpu_data_handle_t large, small;
    start_starpu("RIGEL_SIM=sm_90");
    small = register_int(&(int){0});
    starpu_vector_data_register(&large, STARPU_MAIN_RAM, (uintptr_t)bytes, sizeof bytes, 1);
    assert_true(isnan(expected_on(0, small)));

    starpu_bound_start(0, 0);
    run_on(0, small, 1);
    starpu_bound_compute(&bound, &integer_bound, 1);
    double on_cpu = expected_on(1, small);
    assert_true(on_cpu >= 2000 && isnan(expected_on(0, large)) && isnan(expected_on(2, small)));
    assert_float_equal(1e3 * bound, on_cpu / 2, 0.01);
    assert_float_equal(1e3 * integer_bound, on_cpu, 0.01);

    run_on(2, small, 5);
    starpu_bound_stop();
    run_on(2, large, 1);
    starpu_bound_compute(&bound, NULL, 0);
    assert_float_equal(1e3 * bound, 6 / (2 / on_cpu + 1 / expected_on(2, small)), 0.01);

    capture_stderr();
    starpu_codelet_display_stats(&sleeping);
    starpu_bound_print_lp(stderr);
    starpu_bound_print_mps(stderr);
    must_contain(captured(), "sleeping:\n\tCPU 0: 1\n\tCPU 1: 0\n\tCUDA 0.0 (simulated): 6\n",
                 "kind0: 1 x0_0 + 1 x0_1 = 1;", " time workers0 -2 workers1 -1\n");
    starpu_shutdown();
}

TEST(a_bound_is_zero_until_every_kind_of_task_is_timed) {
    double bound = -1;
    start_starpu("");
    starpu_pause();
    starpu_bound_start(1, 1);
    OK(starpu_task_insert(&sleeping, STARPU_R, register_int(&(int){0}), 0));
    starpu_bound_compute(&bound, NULL, 0);
    assert_true(bound == 0);
    starpu_resume();
    starpu_shutdown();
}
