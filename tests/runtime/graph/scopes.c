/* Scopes, and waits with a time limit. */
#include "support/hangs.h"

static rigel_scope scope_named(const char *name) {
    rigel_scope scope;
    must(rigel_scope_create(&scope, name, NULL, 0));
    return scope;
}

TEST(one_library_fails_and_cancels_and_the_other_neither_waits_nor_hears) {
    struct latch latch = {0};
    uint32_t values[2] = {0};
    capture_stderr();
    start("RIGEL_NCPU=2");
    rigel_scope unlucky = scope_named("unlucky"), other = scope_named("other");
    rigel_handle x = numbers("x", values, 1), y = numbers("y", values + 1, 1);
    rigel_event failed, go;
    must(rigel_event_create(&go, NULL));
    must(rigel_submit(&failing, .done = &failed, .scope = unlucky));
    must(rigel_submit(&blocker, .data = {RIGEL_RW(x)}, .arg = POINTER(&latch), .scope = unlucky));
    must(rigel_submit(&nothing, .data = {RIGEL_R(x)}, .scope = unlucky));
    must(rigel_submit(&add, .data = {RIGEL_RW(y)}, .arg = NUMBER(1), .after = &go, .after_count = 1,
                      .scope = other));
    await(latch.entered && rigel_try_wait(failed) == RIGEL_ETASK);
    rigel_error_message();
    must(rigel_scope_cancel(unlucky));
    must(rigel_event_signal(go, RIGEL_OK));
    must(rigel_scope_wait(other));
    assert_int_equal(value_of(y), 1);

    must_fail(rigel_scope_wait_for(unlucky, 0.01), RIGEL_EBUSY, "\"unlucky\" still has tasks");
    latch.open = true;
    must(rigel_wait_all());
    must_fail(rigel_scope_wait(unlucky), RIGEL_ETASK, "task \"failing\"",
              "2 tasks failed or were skipped");
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .scope = unlucky));
    must(rigel_scope_wait(unlucky));
    must(rigel_shutdown());
    assert_string_equal(captured(), "");
}

TEST(data_orders_tasks_across_scopes_and_carries_poison) {
    start("RIGEL_NCPU=2");
    rigel_scope first = scope_named("first"), second = scope_named("second");
    rigel_handle x = numbers("x", NULL, 1), y = numbers("y", NULL, 1);
    must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(3), .scope = first));
    must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(y)}, .scope = second));
    must(rigel_scope_wait(second));
    assert_int_equal(value_of(y), 3);
    must(rigel_submit(&failing, .data = {RIGEL_W(x)}, .scope = first));
    must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(y)}, .scope = second));
    must_fail(rigel_scope_wait(second), RIGEL_ETASK, "task \"failing\"");
    must_fail(rigel_scope_wait(first), RIGEL_ETASK, "task \"failing\"");
    must(rigel_shutdown());
}

TEST(a_failure_that_no_wait_returns_is_printed_at_shutdown) {
    capture_stderr();
    start("RIGEL_NCPU=1");
    rigel_scope scope = scope_named(NULL);
    rigel_codelet named = failing;
    named.name = "scoped";
    must(rigel_submit(&named, .scope = scope));
    must(rigel_scope_free(scope));
    must(rigel_submit(&failing));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "task \"failing\"");
    assert_null(strstr(rigel_error_message(), "scoped"));
    must_fail(rigel_submit(&nothing, .scope = scope), RIGEL_EINVAL, "the scope is stale");
    must_fail(rigel_shutdown(), RIGEL_ETASK, "task \"scoped\"");
    must_contain(captured(), "nobody collected");
}

static atomic_int workers_seen, bodies_run;
static rigel_handle other_data;

static int note_worker(const rigel_call *call) {
    workers_seen |= 1 << call->worker;
    bodies_run++;
    return 0;
}

static const rigel_codelet noting = {.name = "note", .cpu = note_worker};

static void submit_from_callback(void *unused, rigel_status status) {
    (void)unused;
    must(status);
    must(rigel_submit(&noting));
}

static int branch_out(const rigel_call *call) {
    uint32_t levels = *(const uint32_t *)call->arg;
    for (int i = 0; levels && i < 2; i++)
        must(rigel_submit(&(rigel_codelet){.cpu = branch_out}, .arg = NUMBER(levels - 1)));
    must(rigel_wait_children());
    must(rigel_submit(&noting, .data = {RIGEL_R(other_data)}));
    return rigel_submit(&noting, .priority = (int)levels % 2, .callback = submit_from_callback);
}

TEST(all_that_a_scopes_tasks_submit_stays_in_it_and_on_its_workers) {
    uint32_t value = 0;
    rigel_scope scope;
    start("RIGEL_NCPU=4");
    other_data = numbers("other", &value, 1);
    must(rigel_scope_create(&scope, "odd", (int[]){1, 3}, 2));
    for (int round = 1; round <= 5; round++) {
        must(rigel_submit(&(rigel_codelet){.cpu = branch_out}, .arg = NUMBER(5), .scope = scope));
        must(rigel_submit(&(rigel_codelet){.cpu = note_worker, .cores = 4}, .scope = scope));
        must(rigel_scope_wait(scope));
        assert_int_equal(bodies_run, round * (3 * 63 + 1));
        sleep_ms(1); /* so that the workers are asleep */
    }
    assert_int_equal(workers_seen & ~0xa, 0);
    must_fail(rigel_submit(&noting, .on = RIGEL_ON_WORKER(0), .scope = scope), RIGEL_ENOWORKER,
              "cpu0, which is not among the workers");
    must(rigel_shutdown());
}

DEVICE_TEST(a_scope_can_be_kept_to_a_device) {
    rigel_scope scope;
    start_devices(2, "64M", "RIGEL_NCPU=1");
    must(rigel_scope_create(&scope, NULL, (int[]){rigel_worker_count() - 1}, 1));
    rigel_handle x = numbers("x", NULL, 4);
    for (int i = 0; i < 20; i++)
        must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(1), .scope = scope));
    must(rigel_scope_wait(scope));
    assert_int_equal(tasks_run_on(1), 20);
    must_fail(rigel_submit(&nothing, .on = RIGEL_ON_CPU, .scope = scope), RIGEL_ENOWORKER,
              "its scope");
    must(rigel_shutdown());
}

static int go_on_for_ever(const rigel_call *call) {
    (void)call;
    bodies_run++;
    return rigel_submit(&(rigel_codelet){.cpu = go_on_for_ever});
}

TEST(cancelling_a_scope_stops_its_recursion) {
    start("RIGEL_NCPU=1");
    rigel_scope scope = scope_named(NULL);
    must(rigel_submit(&(rigel_codelet){.cpu = go_on_for_ever}, .scope = scope));
    await(bodies_run > 100);
    must(rigel_scope_cancel(scope));
    must_fail(rigel_scope_wait(scope), RIGEL_ECANCELED, "was cancelled");
    must(rigel_shutdown());
}

TEST(a_scopes_wait_behind_the_threads_own_hold_is_a_deadlock) {
    start("RIGEL_NCPU=1");
    rigel_scope scope = scope_named("library");
    rigel_handle x = numbers("x", NULL, 1);
    must(rigel_acquire(x, RIGEL_WRITE, NULL));
    must(rigel_submit(&nothing, .data = {RIGEL_R(x)}));
    must(rigel_scope_wait(scope));
    must(rigel_submit(&nothing, .data = {RIGEL_R(x)}, .scope = scope));
    must_deadlock(rigel_scope_wait(scope));
    must_say("rigel_scope_wait(\"library\")", "hold on \"x\"");
    must(rigel_release(x));
    must(rigel_shutdown());
}

TEST(bad_lists_of_workers_are_refused) {
    rigel_scope scope;
    start("RIGEL_NCPU=7");
    must_fail(rigel_scope_create(&scope, NULL, (int[]){0, 7}, 2), RIGEL_EINVAL, "workers[1] is 7");
    must_fail(rigel_scope_create(&scope, NULL, (int[]){0}, 0), RIGEL_EINVAL, "empty");
    must_fail(rigel_scope_create(&scope, NULL, NULL, 1), RIGEL_EINVAL, "no array");
    for (int members = 1; members <= 65; members++) {
        int workers[7];
        size_t count = 0;
        for (int i = 0; i < 7; i++)
            if (members >> i & 1)
                workers[count++] = i;
        must_fail(rigel_scope_create(&scope, NULL, workers, count),
                  members <= 64 ? RIGEL_OK : RIGEL_EINVAL, "");
    }
    must_say("at most 64 different sets");
    must(rigel_scope_create(&scope, NULL, (int[]){6, 6}, 2)); /* the 64th again */
    must(rigel_submit(&noting, .scope = scope));
    must(rigel_shutdown());
    assert_int_equal(workers_seen, 1 << 6);
}

/* ---- Time limits ----------------------------------------------------------------------------- */

TEST(a_wait_for_an_event_gives_up_in_time) {
    rigel_event event;
    start("RIGEL_NCPU=1");
    must(rigel_event_create(&event, NULL));
    must_fail(rigel_wait_for(event, 0), RIGEL_EBUSY, "the time is up");
    must_fail(rigel_wait_for(event, 0.03), RIGEL_EBUSY, "rigel_wait_for at", "the time is up");
    must_fail(rigel_wait_for(event, -1), RIGEL_EINVAL, "not a number of seconds");
    must(rigel_submit(&dawdle, .arg = MILLISECONDS(5), .signals = event));
    must(rigel_wait_for(event, 600));
    must(rigel_wait_for(event, 0));
    must(rigel_shutdown());
}

/* On a device the task has released its successors, so the acquire is parked and not waiting. */
DEVICE_TEST(an_acquire_that_gives_up_leaves_no_hold) {
    uint32_t value = 1;
    start_devices(1, "64M", "RIGEL_NCPU=1");
    rigel_handle x = numbers("x", &value, 1);
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        atomic_int *gate = closed_gate();
        must(rigel_submit(&gate_waiter, .data = {RIGEL_RW(x)}, .arg = POINTER(gate), .on = on));
        for (rigel_mode mode = RIGEL_READ; mode <= RIGEL_READ_WRITE; mode++)
            must_fail(rigel_acquire_for(x, mode, NULL, 0.02), RIGEL_EBUSY, "\"x\" is still in use");
        must_fail(rigel_release(x), RIGEL_EINVAL, "not held");
        *gate = 1;
        must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .on = on));
        must(rigel_acquire_for(x, RIGEL_READ, NULL, 600));
        assert_int_equal(value, 1 + on);
        must(rigel_release(x));
        must(rigel_free(gate));
    }
    must(rigel_shutdown());
}

/* The time runs out at any moment of the hand-over. */
DEVICE_TEST(acquires_that_race_with_their_limit_lose_nothing) {
    uint32_t value = 0, rounds = SANITIZED ? 200 : 1000;
    start_devices(1, "64M", "RIGEL_NCPU=1");
    rigel_handle x = numbers("x", &value, 1);
    for (uint32_t round = 1; round <= rounds; round++) {
        must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .on = 1 + (int)round % 2));
        rigel_status status = rigel_acquire_for(x, RIGEL_READ_WRITE, NULL, 1e-6 * (round % 200));
        must_fail(status, status ? RIGEL_EBUSY : RIGEL_OK, "");
        if (!status) {
            assert_int_equal(value, round);
            must(rigel_release(x));
        }
    }
    must(rigel_shutdown());
    assert_int_equal(value, rounds);
}

static rigel_handle wanted_by_both[2];
static atomic_bool holds_second;

static void *hold_and_try(void *unused) {
    must(rigel_acquire(wanted_by_both[1], RIGEL_WRITE, NULL));
    holds_second = true;
    must_fail(rigel_acquire_for(wanted_by_both[0], RIGEL_WRITE, NULL, 0.1), RIGEL_EBUSY,
              "time is up");
    must(rigel_release(wanted_by_both[1]));
    return unused;
}

TEST(a_wait_that_will_give_up_is_in_no_deadlock) {
    uint32_t values[2] = {0};
    start("RIGEL_NCPU=1");
    for (int i = 0; i < 2; i++)
        wanted_by_both[i] = numbers("x", values + i, 1);
    must(rigel_acquire(wanted_by_both[0], RIGEL_WRITE, NULL));
    pthread_t other = spawn(hold_and_try, NULL);
    await(holds_second);
    must(rigel_acquire(wanted_by_both[1], RIGEL_WRITE, NULL));
    join(other);
    for (int i = 0; i < 2; i++)
        must(rigel_release(wanted_by_both[i]));
    must(rigel_shutdown());
}
