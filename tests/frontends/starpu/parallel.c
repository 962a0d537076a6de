/* Tasks on several workers. */
#include "scene.h"

static atomic_int calls, size_seen, arrived;
static atomic_uint ranks_seen, workers_seen;

static void note_team(void *buffers[], void *cl_arg) {
    (void)buffers, (void)cl_arg;
    calls++;
    size_seen = starpu_combined_worker_get_size();
}

static int size_of_team(enum starpu_codelet_type type, int most, unsigned context) {
    struct starpu_codelet cl = {.type = type, .max_parallelism = most, .cpu_funcs = {note_team}};
    calls = 0;
    OK(starpu_task_insert(&cl, STARPU_SCHED_CTX, context, 0));
    OK(starpu_task_wait_for_all());
    assert_int_equal(calls, type == STARPU_SPMD ? size_seen : 1);
    return size_seen;
}

TEST(only_a_parallel_scheduler_combines_workers) {
    start_starpu("STARPU_NCPU=4");
    assert_int_equal(size_of_team(STARPU_FORKJOIN, INT_MAX, 0), 1);
    unsigned context = starpu_sched_ctx_create((int[]){1, 2, 3}, 3, "three",
                                               STARPU_SCHED_CTX_POLICY_NAME, "pheft", 0);
    assert_int_equal(size_of_team(STARPU_SPMD, INT_MAX, context), 3);
    starpu_shutdown();
    start_starpu("STARPU_NCPU=4 STARPU_SCHED=peager");
    assert_int_equal(size_of_team(STARPU_FORKJOIN, INT_MAX, 0), 4);
    assert_int_equal(size_of_team(STARPU_FORKJOIN, 2, 0), 2);
    assert_int_equal(size_of_team(STARPU_SPMD, 0, 0), 1);
    assert_int_equal(size_of_team(STARPU_SEQ, 4, 0), 1);
    starpu_shutdown();
}

static void meet_and_add(void *buffers[], void *cl_arg) {
    int *values = (int *)STARPU_VECTOR_GET_PTR(buffers[0]), round;
    starpu_codelet_unpack_args(cl_arg, &round);
    arrived++;
    await(arrived >= 3 * round);
    values[starpu_combined_worker_get_rank()] += round;
    ranks_seen |= 1U << starpu_combined_worker_get_rank();
    if (round == 1)
        workers_seen |= 1U << starpu_worker_get_id();
}

TEST(the_ranks_of_a_task_run_together_as_different_workers) {
    struct starpu_codelet cl = {.type = STARPU_SPMD,
                                .max_parallelism = 3,
                                .cpu_funcs = {meet_and_add},
                                .nbuffers = 1,
                                .modes = {STARPU_RW}};
    int values[3] = {0};
    starpu_data_handle_t handle;
    start_starpu("STARPU_NCPU=4 STARPU_SCHED=pheft");
    starpu_vector_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)values, 3, sizeof *values);
    for (int round = 1; round <= 10; round++)
        OK(starpu_task_insert(&cl, STARPU_RW, handle, STARPU_VALUE, &round, sizeof round, 0));
    starpu_data_unregister(handle);
    assert_true(values[0] == 55 && values[1] == 55 && values[2] == 55 && ranks_seen == 7);
    assert_int_equal(__builtin_popcount(workers_seen), 3);
    starpu_shutdown();
}

static void *give_size(void *place) {
    *(int *)place = starpu_combined_worker_get_size();
    return place;
}

TEST(a_context_without_a_policy_gives_each_task_all_its_cores) {
    int size = 0, *cpuids, count;
    start_starpu("STARPU_NCPU=4");
    unsigned context = starpu_sched_ctx_create((int[]){0, 2, 3}, 3, "three", 0);
    assert_int_equal(size_of_team(STARPU_SEQ, 0, context), 3);
    assert_true(starpu_sched_ctx_exec_parallel_code(give_size, &size, 0) == &size && size == 4);
    starpu_sched_ctx_get_available_cpuids(context, &cpuids, &count);
    assert_true(count == 3 && cpuids[1] == starpu_worker_get_bindid(2));
    free(cpuids);
    starpu_shutdown();
}

TEST(parallel_workers_give_every_task_a_group_of_cores) {
    start_starpu("STARPU_NCPU=4");
    struct starpu_parallel_worker_config *halves =
        starpu_parallel_worker_init(HWLOC_OBJ_MACHINE, STARPU_PARALLEL_WORKER_NB, 2,
                                    STARPU_PARALLEL_WORKER_TYPE, STARPU_PARALLEL_WORKER_OPENMP, 0);
    assert_int_equal(size_of_team(STARPU_SEQ, 0, 0), 2);
    OK(starpu_parallel_worker_shutdown(halves));
    assert_int_equal(size_of_team(STARPU_SEQ, 0, 0), 1);
    capture_stderr();
    assert_null(starpu_parallel_worker_init(HWLOC_OBJ_MACHINE, STARPU_PARALLEL_WORKER_NB, 0, 0));
    assert_null(starpu_parallel_worker_init(HWLOC_OBJ_MISC, 0));
    must_contain(captured(), "cannot be 0 groups", "no CPU worker lies in");
    starpu_shutdown();
}
