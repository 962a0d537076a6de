/* Rare meetings of features, each in its smallest form. The recursive programs make them only by
 * chance. */
#include "graph/body.h"
#include "sched/cpu_queues.h"
#include "support/codelets.h"

static rigel_handle handle_in(const rigel_call *call) {
    return *(const rigel_handle *)call->arg;
}

static int cut_and_fill(const rigel_call *call) {
    rigel_handle halves[2];
    must(rigel_partition(handle_in(call), halves, &(rigel_grid){.parts = {2}}));
    for (size_t i = 0; i < COUNT(halves); i++)
        must(rigel_submit(&fill, .data = {RIGEL_W(halves[i])}, .arg = NUMBER(7)));
    must(rigel_wait_children());
    return *element_of(call->data, 0) != 7 || *element_of(call->data, 3) != 7;
}

static int lend_scratch_space(const rigel_call *call) {
    (void)call;
    rigel_handle space = numbers("space", NULL, 4);
    must(rigel_submit(&(rigel_codelet){.cpu = cut_and_fill}, .data = {RIGEL_SCRATCH(space)},
                      .arg = RIGEL_VALUE(space)));
    return rigel_unregister_async(space);
}

TEST(a_child_can_cut_scratch_space_that_its_parent_has_unregistered) {
    start("RIGEL_NCPU=1");
    must(rigel_submit(&(rigel_codelet){.cpu = lend_scratch_space}));
    must(rigel_shutdown());
}

static int wait_for_a_child_once_open(const rigel_call *call) {
    struct latch *latch = pointer_in(call);
    await(latch->open);
    must(rigel_submit(&nothing));
    return rigel_wait_children();
}

TEST(a_parent_on_a_simulated_stream_keeps_its_serial_turn) {
    start_devices(1, "1M", "RIGEL_NCPU=1 RIGEL_CUDA_STREAMS=1 RIGEL_CHECK=serial");
    struct latch latch = {0};
    must(rigel_submit(&(rigel_codelet){.cpu = wait_for_a_child_once_open}, .arg = POINTER(&latch),
                      .on = RIGEL_ON_GPU));
    must(rigel_submit(&nothing, .on = RIGEL_ON_GPU));
    latch.open = true;
    must(rigel_shutdown());
}

static int add_on_each_worker(const rigel_call *call) {
    for (int worker = 0; worker < rigel_worker_count(); worker++)
        must(rigel_submit(&add, .data = {RIGEL_RW(handle_in(call))}, .arg = NUMBER(1),
                          .on = RIGEL_ON_WORKER(worker)));
    return 0;
}

TEST(a_team_is_dismissed_before_the_checks_wait_for_its_children) {
    start("RIGEL_NCPU=2 RIGEL_CHECK=guard");
    uint32_t value = 0;
    rigel_handle handle = numbers("value", &value, 1);
    must(rigel_submit((&(rigel_codelet){.cpu = add_on_each_worker, .cores = 2}),
                      .data = {RIGEL_RW(handle)}, .arg = RIGEL_VALUE(handle)));
    must(rigel_shutdown());
    assert_int_equal(value, 2);
}

static atomic_int bodies_begun;

static int wait_for_a_child_of(const rigel_call *call) {
    bodies_begun++;
    must(
        rigel_submit((const rigel_codelet *)pointer_in(call), .on = RIGEL_ON_WORKER(call->worker)));
    return rigel_wait_children();
}

static const rigel_codelet wide_parent = {.cpu = wait_for_a_child_of, .cores = 2};

static int summon_a_rival(const rigel_call *call) {
    must(rigel_submit(&wide_parent, .arg = POINTER((void *)&nothing)));
    await(atomic_load(&cpu_queues.workers[call->worker].summons) & SUMMONED_FOR_TEAM);
    return 0;
}

TEST(a_body_gets_its_team_back_while_its_worker_is_to_lead_another) {
    start("RIGEL_NCPU=2");
    rigel_codelet child = {.cpu = summon_a_rival, .no_children = true};
    must(rigel_submit(&wide_parent, .arg = POINTER(&child), .on = RIGEL_ON_WORKER(0)));
    must(rigel_shutdown());
    assert_int_equal(bodies_begun, 2);
}

/* The body signals the first event, if there is one, and its child follows the second. */
static int signal_and_follow(const rigel_call *call) {
    const rigel_event *events = call->arg;
    bodies_begun++;
    if (events[0].serial)
        must(rigel_event_signal(events[0], RIGEL_OK));
    must(rigel_submit(&nothing, .after = &events[1], .after_count = 1));
    return rigel_wait_children();
}

TEST(a_waiting_body_can_end_before_a_team_that_its_worker_leads) {
    start("RIGEL_NCPU=2");
    rigel_event first[2] = {0}, second[2];
    must(rigel_event_create(&first[1], NULL));
    second[0] = first[1];
    must(rigel_submit(&(rigel_codelet){.cpu = signal_and_follow}, .arg = {first, sizeof first},
                      .on = RIGEL_ON_WORKER(0), .done = &second[1]));
    await(bodies_begun == 1);
    must(rigel_submit((&(rigel_codelet){.cpu = signal_and_follow, .cores = 2}),
                      .arg = {second, sizeof second}));
    must(rigel_shutdown());
}

enum {
    ROUNDS = 1000
};

struct round {
    rigel_handle handle;
    uint32_t number;
};

static int count_round(const rigel_call *call) {
    struct round next = *(const struct round *)call->arg;
    assert_int_equal((*element_of(call->data, 0))++, next.number++);
    return next.number < ROUNDS &&
           rigel_submit(&(rigel_codelet){.cpu = count_round}, .data = {RIGEL_RW(next.handle)},
                        .arg = RIGEL_VALUE(next));
}

static int loop_and_reduce(const rigel_call *call) {
    struct round first = {handle_in(call), 0};
    must(rigel_submit(&(rigel_codelet){.cpu = count_round}, .data = {RIGEL_RW(first.handle)},
                      .arg = RIGEL_VALUE(first)));
    return rigel_submit(&add, .data = {RIGEL_REDUCE(first.handle)}, .arg = NUMBER(5));
}

/* With a gap in the data, the reducer gets a partial result, and so runs before the loop. */
TEST(a_reduction_after_a_loop_is_merged_after_its_last_round) {
    start("RIGEL_NCPU=1");
    uint32_t values[3] = {0};
    rigel_handle handle;
    must(rigel_register_matrix(&handle, "values", values, 1, 2, 2, sizeof *values));
    must(rigel_set_reduction(handle, RIGEL_SUM, RIGEL_INT32));
    must(rigel_submit(&(rigel_codelet){.cpu = loop_and_reduce}, .data = {RIGEL_RW(handle)},
                      .arg = RIGEL_VALUE(handle)));
    must(rigel_shutdown());
    assert_int_equal(values[0], ROUNDS + 5);
}

static int reduce_into_own_piece(const rigel_call *call) {
    (void)call;
    uint32_t values[4] = {0};
    rigel_handle whole, columns[2];
    must(rigel_register_matrix(&whole, "values", values, 2, 2, 2, sizeof *values));
    must(rigel_partition(whole, columns, &(rigel_grid){.parts = {2}}));
    must(rigel_set_reduction(columns[0], RIGEL_SUM, RIGEL_INT32));
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(columns[0])}, .arg = NUMBER(5)));
    await(frame_pending(this_thread.body->frame) == 0);
    must(rigel_unpartition(columns[0]));
    must(rigel_wait_children());
    assert_int_equal(values[2], 5);
    return rigel_unregister(whole);
}

/* Under this check, the merge cannot run before the wait unless it is a child. */
TEST(a_wait_covers_the_merge_that_an_unpartition_of_own_data_starts) {
    start_devices(1, "1M", "RIGEL_NCPU=1 RIGEL_CHECK=serial");
    must(rigel_submit(&(rigel_codelet){.cpu = reduce_into_own_piece}, .on = RIGEL_ON_GPU));
    must(rigel_shutdown());
}

static int scribble(const rigel_call *call) {
    for (size_t i = 0; i < length_of(call->data); i++)
        *element_of(call->data, i) = 7;
    return 0;
}

static int scribble_and_wait(const rigel_call *call) {
    const rigel_event *rival = call->arg;
    must(rigel_submit(&nothing, .after = rival, .after_count = 1));
    return scribble(call) || rigel_wait_children();
}

/* The second task runs while the first waits, and so the worker gets another copy. */
TEST(the_checks_see_a_parents_scratch_space_after_its_worker_has_got_another) {
    start("RIGEL_NCPU=1 RIGEL_CHECK=readonly");
    rigel_handle space = numbers("space", NULL, 4);
    rigel_event rival;
    must(rigel_event_create(&rival, NULL));
    must(rigel_submit(&(rigel_codelet){.cpu = scribble_and_wait}, .data = {RIGEL_SCRATCH(space)},
                      .arg = RIGEL_VALUE(rival), .priority = 1));
    must(rigel_submit(&(rigel_codelet){.cpu = scribble}, .data = {RIGEL_SCRATCH(space)},
                      .signals = rival));
    must(rigel_shutdown());
}
