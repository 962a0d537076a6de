/* What StarPU 1.4 added. */
#include "program.h"

#if SINCE_1_4

#include <starpu_cublasLt.h>
#include <starpu_cusolver.h>

PROGRAM_THAT(STARTS_ITSELF | CPU_ONLY, conf_noworker) {
    struct starpu_conf conf;
    unsetenv("STARPU_NCPU");
    OK(starpu_conf_init(&conf));
    OK(starpu_conf_noworker(&conf));
    CHECK(!conf.ncpus && !conf.ncuda && !conf.nopencl && !conf.nmpi_ms && !conf.ntcpip_ms);
    SHOW(starpu_init(&conf), -ENODEV);
    conf.ncpus = starpu_getenv_number_default("STARPU_TEST_UNSET", 1);
    starpu_fxt_autostart_profiling(0);
    OK(starpu_init(&conf));
    SHOW(starpu_worker_get_count(), 1);
    SHOW(starpu_hip_worker_get_count() + starpu_worker_get_count_by_type(STARPU_HIP_WORKER), 0);
    struct starpu_codelet hip_cl = {
        .where = STARPU_HIP, .hip_funcs = {note_cl.cpu_funcs[0]}, .hip_flags = {STARPU_HIP_ASYNC}};
    SHOW(starpu_task_insert(&hip_cl, 0), -ENODEV);
    starpu_shutdown();
}

PROGRAM(library_handles_need_no_gpu) {
    int x = 1;
    starpu_cublasLt_init();
    starpu_cusolver_init();
    starpu_data_handle_t handle = variable(&x);
    insert_append(handle, 2);
    starpu_data_unregister(handle);
    starpu_cusolver_shutdown();
    starpu_cublasLt_shutdown();
    SHOW(x, 12);
}

PROGRAM(nop_and_none) {
    int x = 1, y = 0;
    starpu_data_handle_t handle = variable(&x), held = variable(&y);
    OK(starpu_data_acquire(held, STARPU_RW));
    OK(starpu_task_insert(&append_cl, STARPU_NONE, held, STARPU_NONE, NULL, STARPU_RW, handle,
                          INT_VALUE(2), 0));
    starpu_data_unregister(handle);
    SHOW(x, 12);
    starpu_data_release(held);
    starpu_data_unregister(held);
    OK(starpu_task_insert(&starpu_codelet_nop, STARPU_CALLBACK_WITH_ARG_NFREE, note, "nop", 0));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("nop");
}

PROGRAM(release_to) {
    int x = 0, y = 0;
    starpu_data_handle_t handle = variable(&x), copy = variable(&y);
    OK(starpu_data_acquire(handle, STARPU_RW));
    insert_copy(copy, handle);
    insert_append(handle, 2);
    starpu_data_release_to(handle, STARPU_RW);
    linger();
    x = 1;
    starpu_data_release_to(handle, STARPU_R);
    starpu_data_unregister(copy);
    SHOW(y, 1);
    linger();
    SHOW(x, 1);
    starpu_data_release(handle);
    starpu_data_unregister(handle);
    SHOW(x, 12);
}

PROGRAM(dup_ro) {
    int x = 1, y = 0;
    starpu_data_handle_t handle = variable(&x), copy = variable(&y), snapshots[3];
    insert_append(handle, 2);
    OK(starpu_data_dup_ro(&snapshots[0], handle, 1));
    OK(starpu_data_dup_ro(&snapshots[1], handle, 1));
    insert_append(handle, 3);
    OK(starpu_data_dup_ro(&snapshots[2], handle, 0));
    insert_append(handle, 4);
    starpu_data_unregister(snapshots[0]);
    SHOW(value_of(snapshots[1]), 12);
    starpu_data_unregister(snapshots[1]);
    starpu_data_unregister(handle);
    SHOW(x, 1234);
    OK(starpu_data_cpy_priority(copy, snapshots[2], 1, note, "copied", STARPU_MAX_PRIO));
    starpu_data_unregister_submit(snapshots[2]);
    starpu_data_unregister(copy);
    SHOW(y, 123);
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("copied");
}

PROGRAM(deinitialize) {
    int y = 0;
    starpu_data_handle_t handle = variable(NULL), copy = variable(&y);
    insert_set(handle, 1);
    SHOW(value_of(handle), 1);
    starpu_data_deinitialize(handle);
    SHOW(starpu_data_test_if_allocated_on_node(handle, STARPU_MAIN_RAM), 1);
    insert_set(handle, 2);
    insert_copy(copy, handle);
    starpu_data_deinitialize_submit(handle);
    insert_set(handle, 3);
    SHOW(value_of(handle), 3);
    starpu_data_unregister(handle);
    starpu_data_unregister(copy);
    SHOW(y, 2);
}

BODY(start_from_argument) {
    VARIABLE(0) = *(int *)arg;
}

BODY(multiply_modulo) {
    VARIABLE(0) = VARIABLE(0) * VARIABLE(1) % *(int *)arg;
}

PROGRAM(redux_with_arguments) {
    static struct starpu_codelet start_cl = {
        .cpu_funcs = {start_from_argument}, .nbuffers = 1, .modes = {STARPU_W}};
    static struct starpu_codelet merge_cl = {.cpu_funcs = {multiply_modulo},
                                             .nbuffers = 2,
                                             .modes = {STARPU_RW | STARPU_COMMUTE, STARPU_R}};
    static struct starpu_codelet factor_cl = {
        .cpu_funcs = {multiply_modulo}, .nbuffers = 2, .modes = {STARPU_REDUX, STARPU_R}};
    static int one = 1, modulus = 1000;
    int product = 3, two = 2;
    starpu_data_handle_t handle = variable(&product), factor = variable(&two);
    starpu_data_set_reduction_methods_with_args(handle, &merge_cl, &modulus, &start_cl, &one);
    for (int i = 0; i < 12; i++)
        OK(starpu_task_insert(&factor_cl, STARPU_REDUX, handle, STARPU_R, factor,
                              STARPU_CL_ARGS_NFREE, &modulus, sizeof modulus, 0));
    starpu_data_unregister(handle);
    starpu_data_unregister(factor);
    SHOW(product, 288);
}

PROGRAM(pick_variables_and_downgrade) {
    int values[5] = {1, 2, 3, 4, 5};
    starpu_data_handle_t whole = vector(values, 5), picked[2];
    struct starpu_data_filter filter = {.filter_func = starpu_vector_filter_pick_variable,
                                        .nchildren = 2,
                                        .get_child_ops =
                                            starpu_vector_filter_pick_variable_child_ops,
                                        .filter_arg_ptr = (void *)(uintptr_t)2};
    starpu_data_partition_plan(whole, &filter, picked);
    EQUAL(starpu_data_get_interface_id(picked[0]), STARPU_VARIABLE_INTERFACE_ID);
    starpu_data_partition_submit(whole, 2, picked);
    insert_append(picked[0], 7);
    insert_append(picked[1], 8);
    starpu_data_partition_readonly_downgrade_submit(whole, 2, picked);
    SHOW(value_of(picked[1]), 48);
    SHOW(sum_of(whole), 93);
    starpu_data_partition_clean_node(whole, 2, picked, STARPU_MAIN_RAM);
    starpu_data_unregister(whole);
    SHOW_INTS(values, "1 2 37 48 5");
}

/* StarPU 1.3 loses what such pieces hold. */
PROGRAM(plan_with_no_home) {
    starpu_data_handle_t whole = vector(NULL, 3), picked[3];
    struct starpu_data_filter filter = {.filter_func = starpu_vector_filter_pick_variable,
                                        .nchildren = 3,
                                        .get_child_ops =
                                            starpu_vector_filter_pick_variable_child_ops};
    starpu_data_partition_plan(whole, &filter, picked);
    for (int i = 0; i < 3; i++)
        insert_set(picked[i], i + 1);
    insert_add(whole, 10);
    SHOW(value_of(picked[2]), 13);
    SHOW(sum_of(whole), 36);
    starpu_data_partition_clean(whole, 3, picked);
    starpu_data_unregister(whole);
}

PROGRAM(eviction_and_memory_used) {
    enum {
        BYTES = 1 << 16
    };
    const unsigned node = starpu_worker_get_memory_node(0);
    int *values;
    size_t before = starpu_memory_get_used(STARPU_MAIN_RAM);
    OK(starpu_malloc_flags((void **)&values, BYTES, STARPU_MALLOC_COUNT));
    SHOW(starpu_memory_get_used(STARPU_MAIN_RAM) - before, BYTES);
    OK(starpu_free_flags(values, BYTES, STARPU_MALLOC_COUNT));
    SHOW(starpu_memory_get_used(STARPU_MAIN_RAM) - before, 0);

    OK(starpu_malloc((void **)&values, BYTES));
    count_up(values, 4);
    starpu_data_handle_t handle = vector(values, 4);
    SHOW(starpu_data_can_evict(handle, STARPU_MAIN_RAM, STARPU_FETCH), 0);
    CHECK(starpu_data_evict_from_node(handle, STARPU_MAIN_RAM) != 0);
    if (node != STARPU_MAIN_RAM) {
        OK(starpu_data_prefetch_on_node(handle, node, 0));
        CHECK(starpu_memory_get_used(node) >= 4 * sizeof(int));
        while (!starpu_data_can_evict(handle, node, STARPU_FETCH))
            usleep(100);
        OK(starpu_data_evict_from_node(handle, node));
        EQUAL(starpu_data_test_if_allocated_on_node(handle, node), 0);
    }
    SHOW(sum_of(handle), 6);
    starpu_data_unregister(handle);
    OK(starpu_free_noflag(values, BYTES));
}

#else

#define NEEDS_1_4(name)                 \
    PROGRAM_THAT(STARTS_ITSELF, name) { \
        skip("needs StarPU 1.4");       \
    }

NEEDS_1_4(conf_noworker)
NEEDS_1_4(library_handles_need_no_gpu)
NEEDS_1_4(nop_and_none)
NEEDS_1_4(release_to)
NEEDS_1_4(dup_ro)
NEEDS_1_4(deinitialize)
NEEDS_1_4(redux_with_arguments)
NEEDS_1_4(pick_variables_and_downgrade)
NEEDS_1_4(plan_with_no_home)
NEEDS_1_4(eviction_and_memory_used)

#endif

/* Before 1.4, only the environment sets it. */
PROGRAM_THAT(STARTS_ITSELF, submission_window) {
    setenv("STARPU_LIMIT_MAX_SUBMITTED_TASKS", SINCE_1_4 ? "1000" : "8", 1);
    setenv("STARPU_LIMIT_MIN_SUBMITTED_TASKS", SINCE_1_4 ? "500" : "4", 1);
    OK(starpu_init(NULL));
#if SINCE_1_4
    starpu_set_limit_min_submitted_tasks(4);
    starpu_set_limit_max_submitted_tasks(8);
#endif
    static int values[20000];
    starpu_data_handle_t handle = vector(values, COUNT(values));
    for (int i = 0; i < 30; i++) {
        insert_add(handle, 1);
        CHECK(starpu_task_nsubmitted() <= 10);
    }
    starpu_data_unregister(handle);
    SHOW(values[0], 30);
    starpu_shutdown();
}
