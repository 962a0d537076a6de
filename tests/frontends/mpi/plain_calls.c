/* The calls of rigel.h on handles that have owners: each is right, or is refused. */
#include "launch.h"

enum {
    OWNER = 1, /* not the rank that broadcasts a diagnosis */
    READER = 2
};

static void never_called(void *arg, rigel_status status, const rigel_buffer *buffer) {
    (void)arg, (void)status, (void)buffer;
    fail_msg("the hold was not refused");
}

struct attempt {
    rigel_access access;
    const char *words;
};

static int submit_inside_cpu(const rigel_call *call) {
    const struct attempt *attempt = call->arg;
    must_fail(rigel_submit(&nothing, .data = {attempt->access}), RIGEL_EINVAL, attempt->words);
    return 0;
}

static void each_call_must_refuse(rigel_handle handle, rigel_mode mode, const char *words) {
    static const rigel_codelet submit_inside = {.name = "submit inside", .cpu = submit_inside_cpu};
    must_fail(rigel_submit(&nothing, .data = {{handle, mode}}), RIGEL_EINVAL, words);
    must_fail(rigel_acquire(handle, mode, NULL), RIGEL_EINVAL, words);
    must(rigel_wait_all()); /* or a try would only be busy */
    must_fail(rigel_try_acquire(handle, mode, NULL), RIGEL_EINVAL, words);
    must_fail(rigel_acquire_async(handle, mode, never_called, NULL), RIGEL_EINVAL, words);

    rigel_recording recording;
    must(rigel_record_begin());
    must(rigel_submit(&nothing, .data = {{handle, mode}}));
    must(rigel_record_end(&recording));
    must_fail(rigel_replay(recording), RIGEL_EINVAL, words);
    must(rigel_recording_free(recording));

    rigel_event done;
    struct attempt attempt = {{handle, mode}, words};
    must(rigel_submit(&submit_inside, .arg = RIGEL_VALUE(attempt), .done = &done));
    must(rigel_wait(done));
}

static rigel_handle quarter_of(rigel_handle whole) {
    rigel_handle halves[2], quarters[2];
    must(rigel_partition(whole, halves, &(rigel_grid){.parts = {2}}));
    must(rigel_partition(halves[1], quarters, &(rigel_grid){.parts = {2}}));
    return quarters[0];
}

/* The same for a piece of a piece. */
static void must_be_refused(rigel_handle handle, rigel_mode mode, const char *words) {
    each_call_must_refuse(handle, mode, words);
    each_call_must_refuse(quarter_of(handle), mode, words);
}

/* Every rank has memory for it, so only the check can tell that a copy is stale. */
static rigel_handle everywhere(uint32_t values[4], uint32_t value) {
    for (int i = 0; i < 4; i++)
        values[i] = me == OWNER ? value : 999;
    rigel_handle handle = numbers("x", values, 4);
    must(rigel_set_reduction(handle, RIGEL_SUM, RIGEL_INT32));
    must(rigel_mpi_set_owner(handle, OWNER));
    return handle;
}

static uint32_t read_by_a_task(rigel_handle handle) {
    rigel_handle result = owned_numbers("result", READER, NULL, 4);
    must(rigel_mpi_submit(&copy, .data = {RIGEL_R(handle), RIGEL_W(result)}));
    uint32_t value = common_value(result);
    must(rigel_mpi_unregister(result));
    return value;
}

static void only_a_current_copy_may_be_read_and_none_written(void) {
    uint32_t values[4];
    rigel_handle x = everywhere(values, 1);
    if (me != OWNER) {
        must_be_refused(x, RIGEL_READ, "call rigel_mpi_fetch first");
        must(rigel_submit(&nothing, .data = {RIGEL_SCRATCH(x)}));
        must(rigel_write_back(x));
    }
    assert_int_equal(common_value(x), 1);
    assert_int_equal(value_of(quarter_of(x)), 1);
    if (me != OWNER) {
        must_be_refused(x, RIGEL_WRITE, "would never see");
        must_be_refused(x, RIGEL_READ_WRITE, "rigel_mpi_submit");
        must_fail(rigel_submit(&nothing, .data = {RIGEL_REDUCE(x)}), RIGEL_EINVAL, "never see");
        must_fail(rigel_submit(&nothing, .data = {RIGEL_COMMUTE(x)}), RIGEL_EINVAL, "never see");
    }
    must(rigel_mpi_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    if (me != OWNER)
        must_be_refused(x, RIGEL_READ, "no current copy");
    assert_int_equal(common_value(x), 2);
    must(rigel_discard(x));
    must(rigel_unregister(x));
}

static int add_inside_cpu(const rigel_call *call) {
    rigel_handle handle = *(const rigel_handle *)call->arg;
    return (int)rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = NUMBER(1));
}

enum way {
    BY_HOLD,
    BY_TASK,
    BY_REDUCTION,
    BY_BODY,
    BY_REPLAY,
    BY_PIECES,
    BY_MESSAGE,
    WAYS
};

static void add_one_here(rigel_handle x, enum way way) {
    static const rigel_codelet add_inside = {.name = "add inside", .cpu = add_inside_cpu};
    rigel_handle others[2];
    rigel_recording recording;
    uint32_t next = value_of(x) + 1;
    switch (way) {
    case BY_HOLD: must(write_here(x, RIGEL_READ_WRITE, next)); break;
    case BY_TASK: must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1))); break;
    case BY_REDUCTION: must(rigel_submit(&add, .data = {RIGEL_REDUCE(x)}, .arg = NUMBER(1))); break;
    case BY_BODY:
        must(rigel_submit(&add_inside, .arg = RIGEL_VALUE(x)));
        must(rigel_wait_all());
        break;
    case BY_REPLAY:
        must(rigel_record_begin());
        must(rigel_discard(x));
        must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(next)));
        must(rigel_record_end(&recording));
        must(rigel_replay(recording));
        break;
    case BY_PIECES:
        must(rigel_partition(x, others, &(rigel_grid){.parts = {2}}));
        for (int i = 0; i < 2; i++)
            must(write_here(others[i], RIGEL_WRITE, next));
        must(rigel_unpartition(others[0]));
        break;
    default:
        must(write_here(others[0] = numbers("letter", NULL, 4), RIGEL_WRITE, next));
        must(rigel_mpi_send(others[0], .peer = me));
        must(rigel_mpi_receive(x, .peer = me));
    }
}

static void the_owner_may_write_before_a_flush_or_a_collective_call(void) {
    uint32_t values[4], other_values[4], expected = 1;
    rigel_handle x = everywhere(values, expected), other = everywhere(other_values, 7);
    assert_int_equal(common_value(other), 7);
    for (int round = 0; round < 4 * WAYS; round++) {
        assert_int_equal(common_value(x), expected++);
        if (me == OWNER)
            add_one_here(x, (enum way)(round / 4));
        must(round % 4 == 0   ? rigel_mpi_flush(x)
             : round % 4 == 1 ? rigel_mpi_agree(RIGEL_OK)
             : round % 4 == 2 ? rigel_mpi_wait_all()
                              : rigel_mpi_acquire(x, RIGEL_READ, NULL));
        if (round % 4 == 3)
            must(rigel_release(x));
        else if (me != OWNER)
            must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_EINVAL, "no current copy");
        assert_int_equal(read_by_a_task(x), expected);
    }
    assert_int_equal(value_of(other), 7); /* its copies have stayed */
    must(rigel_mpi_unregister(other));
    must(rigel_mpi_unregister(x));
}

static void a_copy_from_after_the_write_stays(void) {
    uint32_t values[4];
    rigel_handle x = everywhere(values, 1);
    must(rigel_mpi_fetch(x, 0));
    if (me == OWNER)
        must(write_here(x, RIGEL_WRITE, 2));
    must(rigel_mpi_fetch(x, READER));
    must(rigel_mpi_agree(RIGEL_OK));
    assert_int_equal(rigel_mpi_has_copy(x, me), me != 0);
    if (me != 0)
        assert_int_equal(value_of(x), 2);
    must(rigel_mpi_unregister(x));
}

static void partial_results_must_be_merged_first(void) {
    uint32_t values[4];
    rigel_handle x = everywhere(values, 1);
    must(rigel_mpi_submit_on(READER, &add, .data = {RIGEL_REDUCE(x)}, .arg = NUMBER(10)));
    if (me != 0) {
        must_be_refused(x, RIGEL_READ, "not merged yet");
        must_be_refused(x, RIGEL_WRITE, "rigel_mpi_fetch");
        must_fail(rigel_discard(x), RIGEL_EINVAL, "rigel_mpi_discard");
        must_fail(rigel_unregister(x), RIGEL_EINVAL, "rigel_mpi_unregister");
        must_fail(rigel_unregister_async(x), RIGEL_EINVAL, "rigel_mpi_unregister");
        must(rigel_submit(&add, .data = {RIGEL_REDUCE(x)}, .arg = NUMBER(100)));
    }

    rigel_event done = {0}; /* the receiver hears of the refusal too */
    if (me == OWNER)
        must(rigel_mpi_send(x, .peer = 0, .done = &done));
    if (me == 0)
        must(rigel_mpi_receive(x, .peer = OWNER, .done = &done));
    if (me != READER)
        must_fail(rigel_wait(done), RIGEL_EINVAL, "not merged yet");
    assert_int_equal(common_value(x), 211);
    must(rigel_mpi_unregister(x));
}

static void explicit_messages_may_use_any_ranks_copy(void) {
    uint32_t values[4];
    rigel_handle x = everywhere(values, 1);
    if (me == 0)
        must(rigel_mpi_send(x, .peer = READER));
    if (me == READER) {
        must(rigel_mpi_receive(x, .peer = 0));
        must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
        must(rigel_mpi_send(x, .peer = OWNER));
    }
    if (me == OWNER)
        must(rigel_mpi_receive(x, .peer = READER));
    must(rigel_mpi_wait_all());
    if (me != 0)
        assert_int_equal(value_of(x), 1000);
    must(rigel_mpi_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    if (me == READER)
        must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_EINVAL, "no current copy");
    assert_int_equal(common_value(x), 1001);
    must(rigel_mpi_unregister(x));
}

static void hold_everywhere(rigel_handle x, rigel_mode mode, bool writes, uint32_t value) {
    rigel_buffer buffer;
    must(rigel_mpi_acquire(x, mode, &buffer));
    if (writes)
        set_all(&buffer, value);
    must(rigel_release(x));
}

static void under_a_common_hold_the_owners_write_counts(rigel_mode mode) {
    uint32_t values[4];
    rigel_handle x = everywhere(values, 1);
    hold_everywhere(x, mode, true, 1);
    assert_int_equal(value_of(x), 1);
    hold_everywhere(x, mode, me == OWNER, 2);
    assert_int_equal(value_of(x), 2);
    assert_int_equal(read_by_a_task(x), 2);
    must(rigel_mpi_wait_all());
    hold_everywhere(x, mode, me == 0, 3);
    must_fail(rigel_mpi_wait_all(), RIGEL_ESTATE, "\"x\"", "its owner did not");
    must(rigel_mpi_discard(x));
    must(rigel_mpi_unregister(x));
}

static void a_new_owner_needs_the_value(void) {
    uint32_t values[4];
    rigel_handle x = everywhere(values, 1);
    must(rigel_mpi_set_owner(x, 0)); /* nothing has written it, so this only says where it is */
    must(rigel_mpi_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    assert_int_equal(common_value(x), 1000);
    must(rigel_mpi_set_owner(x, READER));
    must(rigel_mpi_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    must(rigel_mpi_set_owner(x, OWNER));
    if (me == OWNER)
        must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_EINVAL, "rigel_mpi_move");
    must(rigel_mpi_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(5)));
    assert_int_equal(common_value(x), 5);
    must(rigel_mpi_unregister(x));
}

/* ---- What only one rank can see -------------------------------------------------------------- */

static void a_stale_copy_fails_the_job(bool prunes, int writer) {
    uint32_t values[4];
    start_ranks("RIGEL_LOG=off", (rigel_mpi_config){.prunes = prunes});
    rigel_handle x = everywhere(values, 1);
    assert_int_equal(common_value(x), 1);
    meet();
    if (me == writer)
        must(writer == OWNER ? write_here(x, RIGEL_WRITE, 2) : rigel_discard(x));
    rigel_status status =
        rigel_mpi_submit_on(writer == OWNER ? READER : writer, &nothing, .data = {RIGEL_R(x)});
    assert_true(status || me != writer);
    if (me == writer)
        must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_ESTATE, "is stale");
    must_fail_the_job(status, "in rigel_mpi_submit at plain_calls.c:", "the copy of \"x\"",
                      "call rigel_mpi_flush");
}

/* The reader's own submit may succeed, and its task may run. */
static void what_came_of_a_stale_copy_is_not_handed_out(void) {
    uint32_t values[4];
    start_ranks("RIGEL_LOG=off", USUAL);
    rigel_handle x = everywhere(values, 1), result = owned_numbers("result", READER, NULL, 4);
    assert_int_equal(common_value(x), 1);
    if (me == OWNER)
        meet();
    if (me == OWNER)
        must(write_here(x, RIGEL_WRITE, 2));
    rigel_status status = rigel_mpi_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(result)});
    assert_int_equal(status, me == OWNER ? RIGEL_ESTATE : RIGEL_OK);
    if (me != OWNER)
        meet();
    must_fail(rigel_mpi_acquire(result, RIGEL_READ, NULL), RIGEL_ESTATE, "is stale");
    must_fail(rigel_mpi_shutdown(), RIGEL_ESTATE, "is stale");
}

static void a_plan_must_be_concluded(void) {
    uint32_t values[4];
    start_ranks("RIGEL_LOG=off", USUAL);
    rigel_access access = RIGEL_RW(everywhere(values, 1));
    rigel_mpi_plan plan = {.data = &access, .count = 1, .rank = READER};
    for (int round = 0; round < 2; round++) {
        must(rigel_mpi_before_task(&plan));
        if (plan.runs_here)
            must(write_here(access.handle, access.mode, 2));
        if (round == 0)
            must(rigel_mpi_after_task(&plan, RIGEL_OK));
        if (round == 0)
            assert_int_equal(common_value(access.handle), 2);
    }
    meet();
    must_fail_the_job(RIGEL_OK, "no call of rigel_mpi_after_task");
}

/* The runtime outlasts the front end. */
static void the_checks_end_at_shutdown(void) {
    uint32_t values[4];
    start("RIGEL_NCPU=1");
    start_ranks("", USUAL);
    rigel_handle x = everywhere(values, 1);
    must(rigel_mpi_shutdown());
    must(write_here(x, RIGEL_READ_WRITE, 2));
    must(rigel_shutdown());
}

MPI_TEST(plain_calls_on_owned_handles, 3) {
    start_ranks("", USUAL);
    only_a_current_copy_may_be_read_and_none_written();
    the_owner_may_write_before_a_flush_or_a_collective_call();
    a_copy_from_after_the_write_stays();
    partial_results_must_be_merged_first();
    explicit_messages_may_use_any_ranks_copy();
    under_a_common_hold_the_owners_write_counts(RIGEL_WRITE);
    under_a_common_hold_the_owners_write_counts(RIGEL_READ_WRITE);
    a_new_owner_needs_the_value();
    must(rigel_mpi_shutdown());

    a_stale_copy_fails_the_job(false, OWNER);
    a_stale_copy_fails_the_job(true, OWNER);
    a_stale_copy_fails_the_job(false, 0);
    what_came_of_a_stale_copy_is_not_handed_out();
    a_plan_must_be_concluded();
    the_checks_end_at_shutdown();
}
