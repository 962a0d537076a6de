/* Scopes, tasks inside tasks, and bodies with threads of their own, across ranks. */
#include "launch.h"

static int add_to_halves_cpu(const rigel_call *call) {
    rigel_handle halves[2];
    must(rigel_partition(*(const rigel_handle *)call->arg, halves, &(rigel_grid){.parts = {2}}));
    for (size_t i = 0; i < COUNT(halves); i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(halves[i])}, .arg = NUMBER(1)));
    return (int)rigel_unpartition(halves[0]);
}

static int have_failing_child_cpu(const rigel_call *call) {
    (void)call;
    return (int)rigel_submit(&failing);
}

/* Rank 1 does not own the data, so only a child may write it there with rigel_submit. */
static void results_travel_once_the_children_have_ended(void) {
    static const rigel_codelet add_to_halves = {.name = "halves", .cpu = add_to_halves_cpu};
    static const rigel_codelet parent = {.name = "parent", .cpu = have_failing_child_cpu};
    rigel_handle x = owned_numbers("x", 0, NULL, 100);
    must(rigel_mpi_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(10)));
    for (int i = 0; i < 4; i++)
        must(rigel_mpi_submit_on(i % 2, &add_to_halves, .data = {RIGEL_RW(x)},
                                 .arg = RIGEL_VALUE(x)));
    assert_int_equal(common_value(x), 14);
    must(rigel_mpi_wait_all());

    must(rigel_mpi_submit_on(1, &parent, .data = {RIGEL_RW(x)}));
    must_fail(rigel_mpi_acquire(x, RIGEL_READ, NULL), RIGEL_ETASK, "\"failing\"");
    must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, "\"failing\"");
}

static int submit_failing_cpu(const rigel_call *call) {
    return (int)rigel_mpi_submit_on(1, &failing,
                                    .data = {RIGEL_W(*(const rigel_handle *)call->arg)});
}

static void count_failure(void *count, rigel_status status) {
    *(int *)count += status != RIGEL_OK;
}

static void a_failure_in_a_scope_reaches_every_rank(void) {
    static const rigel_codelet submitter = {.name = "submitter", .cpu = submit_failing_cpu};
    rigel_scope scope;
    rigel_event done;
    int failures = 0;
    must(rigel_scope_create(&scope, "library", NULL, 0));
    must(rigel_mpi_submit_on(1, &nothing, .scope = scope));
    must(rigel_mpi_wait_all());
    for (int has_event = 0; has_event < 2; has_event++) {
        must(rigel_mpi_submit_on(1, &failing, .scope = scope, .done = has_event ? &done : NULL,
                                 .callback = count_failure, .callback_arg = &failures));
        if (me == 1)
            must_fail(rigel_scope_wait(scope), RIGEL_ETASK, "\"failing\"");
        must(rigel_scope_wait(scope));
        must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, "\"failing\"", me == 1 ? "" : "rank 1");
    }
    must_fail(rigel_wait(done), RIGEL_ETASK, "\"failing\"");
    assert_int_equal(failures, me == 1 ? 2 : 0);

    /* The scope is inherited here. */
    rigel_handle y = owned_numbers("y", 1, NULL, 1);
    must(rigel_submit(&submitter, .arg = RIGEL_VALUE(y), .scope = scope));
    assert_int_equal(rigel_scope_wait(scope), me == 1 ? RIGEL_ETASK : RIGEL_OK);
    must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, "\"failing\"");
    must(rigel_mpi_wait_all());
}

static int submit_on_own_data_cpu(const rigel_call *call) {
    rigel_handle z = *(const rigel_handle *)call->arg;
    rigel_status status = rigel_mpi_submit_on(1, &add, .data = {RIGEL_RW(z)}, .arg = NUMBER(1));
    return status ? rigel_fail(rigel_error_message()) : 0;
}

static void a_replicated_task_cannot_be_a_child_on_its_parents_data(void) {
    rigel_codelet outer = {.name = "outer", .cpu = submit_on_own_data_cpu};
    rigel_handle z = owned_numbers("z", 0, NULL, 1);
    rigel_event done;
    must(rigel_mpi_submit(&fill, .data = {RIGEL_W(z)}, .arg = NUMBER(1)));
    must(rigel_mpi_fetch(z, 1));
    must(rigel_submit(&outer, .data = {RIGEL_R(z)}, .arg = RIGEL_VALUE(z), .done = &done));
    must_fail(rigel_wait(done), RIGEL_ETASK, "\"z\"", ".no_children");
    must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, ".no_children");

    outer.no_children = true;
    must(rigel_submit(&outer, .data = {RIGEL_R(z)}, .arg = RIGEL_VALUE(z), .done = &done));
    must(rigel_wait(done));
    assert_int_equal(common_value(z), 2);
}

static int note_threads_cpu(const rigel_call *call) {
    *(uint32_t *)call->data[0].ptr = call->worker < 0 ? 0 : (uint32_t)call->cores;
    return 0;
}

static void cores_and_blocks_hold_on_the_rank_that_runs_the_task(void) {
    static const rigel_codelet team = {.name = "team", .cpu = note_threads_cpu, .cores = 64};
    static const rigel_codelet reader = {.name = "reader", .cpu = note_threads_cpu, .blocks = true};
    rigel_handle seen = owned_numbers("seen", 0, NULL, 1);
    must(rigel_mpi_submit_on(1, &team, .data = {RIGEL_W(seen)}));
    assert_int_equal(common_value(seen), 3);
    must(rigel_mpi_submit_on(1, &reader, .data = {RIGEL_W(seen)}));
    assert_int_equal(common_value(seen), 0);
}

MPI_TEST(children_and_scopes_stay_on_their_rank, 2) {
    start_ranks(me == 1 ? "RIGEL_NCPU=3" : "RIGEL_NCPU=2", USUAL);
    results_travel_once_the_children_have_ended();
    a_failure_in_a_scope_reaches_every_rank();
    a_replicated_task_cannot_be_a_child_on_its_parents_data();
    cores_and_blocks_hold_on_the_rank_that_runs_the_task();
    must(rigel_mpi_shutdown());
}
