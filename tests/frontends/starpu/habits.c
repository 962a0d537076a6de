/* What applications rely on, although StarPU's manual does not promise it. */
#include "scene.h"

#define VALUE(index) (*(int *)STARPU_VARIABLE_GET_PTR(buffers[index]))

static void count_call(void *count) {
    ++*(int *)count;
}

TEST(a_callback_with_nothing_to_wait_for_runs_within_its_insert) {
    int count = 0;
    start_starpu("");
    for (int i = 1; i <= 100; i++) {
        OK(starpu_task_insert(NULL, STARPU_CALLBACK_WITH_ARG_NFREE, count_call, &count, 0));
        assert_int_equal(count, i);
    }
    starpu_shutdown();
}

static void clear(void *buffers[], void *cl_arg) {
    (void)cl_arg;
    VALUE(0) = 0;
}

static void merge(void *buffers[], void *cl_arg) {
    (void)cl_arg;
    VALUE(0) += VALUE(1);
}

static int value_after_a_reduction(starpu_data_handle_t handle) {
    OK(starpu_task_insert(
        &(struct starpu_codelet){.cpu_funcs = {increment.cpu_funcs[0]}, .nbuffers = 1},
        STARPU_REDUX, handle, 0));
    return read_int(handle);
}

TEST(a_reduction_forgets_what_a_reader_did_to_a_neutral_value) {
    struct starpu_codelet clearing = {.cpu_funcs = {clear}, .nbuffers = 1, .modes = {STARPU_W}};
    struct starpu_codelet merging = {
        .cpu_funcs = {merge}, .nbuffers = 2, .modes = {STARPU_RW | STARPU_COMMUTE, STARPU_R}};
    struct starpu_codelet scribbling = {
        .cpu_funcs = {increment.cpu_funcs[0]}, .nbuffers = 1, .modes = {STARPU_R}};
    start_starpu("");
    starpu_data_handle_t handle = register_int(NULL);
    starpu_data_set_reduction_methods(handle, &merging, &clearing);
    OK(starpu_task_insert(&scribbling, STARPU_R, handle, 0));
    assert_int_equal(value_after_a_reduction(handle), 1);
    assert_int_equal(value_after_a_reduction(handle), 2);

    starpu_data_invalidate_submit(handle);
    OK(starpu_task_insert(&increment, STARPU_RW, handle, 0));
    assert_int_equal(value_after_a_reduction(handle), 2);
    starpu_shutdown();
}

static void set_element(void *buffers[], void *cl_arg) {
    int index;
    starpu_codelet_unpack_args(cl_arg, &index);
    ((int *)STARPU_VECTOR_GET_PTR(buffers[0]))[index] = -index;
}

static void write_single_elements(const char *checks) {
    struct starpu_codelet cl = {.cpu_funcs = {set_element}, .nbuffers = 1, .modes = {STARPU_W}};
    int values[] = {10, 11, 12, 13, 14};
    starpu_data_handle_t handle;
    start_starpu(format("STARPU_NCPU=1 RIGEL_SIM=sm_90 RIGEL_CHECK=%s", checks));
    starpu_vector_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)values, 5, sizeof *values);
    for (int i = 1; i < 4; i++)
        OK(starpu_task_insert(&cl, STARPU_W, handle, STARPU_VALUE, &i, sizeof i,
                              STARPU_EXECUTE_ON_WORKER, i % 2, 0));
    starpu_data_unregister(handle);
    assert_memory_equal(values, ((int[]){10, -1, -2, -3, 14}), sizeof values);
    starpu_shutdown();
}

TEST(a_writer_without_a_cuda_function_keeps_the_old_values_on_a_simulated_device) {
    write_single_elements("none");
    write_single_elements("guard,readonly,nan,sync,holds");
}
