/* Writes that exclude each other, in any order. */
#include "support/codelets.h"

enum {
    COUNTERS = 4
};

/* The elements count tasks; `inside` has the number that are at each counter now. */
static int count_alone(const rigel_call *call) {
    static atomic_int inside[COUNTERS];
    const size_t *counters = call->arg;
    for (size_t i = 0; i < call->count; i++)
        assert_int_equal(inside[counters[i]]++, 0);
    for (size_t i = 0; i < call->count; i++)
        ++*element_of(&call->data[i], 0);
    sleep_ms(0);
    for (size_t i = 0; i < call->count; i++)
        inside[counters[i]]--;
    return 0;
}

TEST(commuting_writes_on_several_handles_run_one_at_a_time) {
    uint32_t values[COUNTERS] = {0}, expected[COUNTERS] = {0};
    rigel_handle handles[COUNTERS];
    uint64_t random = 1;
    start("RIGEL_NCPU=4");
    for (size_t i = 0; i < COUNTERS; i++)
        handles[i] = numbers("counter", &values[i], 1);
    for (int i = 0; i < 2000; i++) {
        size_t pair[2] = {random_below(&random, COUNTERS)};
        pair[1] = (pair[0] + 1 + random_below(&random, COUNTERS - 1)) % COUNTERS;
        must(
            rigel_submit(&(rigel_codelet){.cpu = count_alone},
                         .data = {RIGEL_COMMUTE(handles[pair[0]]), RIGEL_COMMUTE(handles[pair[1]])},
                         .arg = RIGEL_VALUE(pair), .priority = i % 3));
        expected[pair[0]]++;
        expected[pair[1]]++;
    }
    must(rigel_shutdown());
    assert_memory_equal(values, expected, sizeof values);
}

DEVICE_TEST(commuting_writes_lose_nothing_between_workers) {
    static uint32_t x[1000];
    start_devices(2, "1M", "RIGEL_NCPU=2");
    rigel_handle h = numbers("x", x, COUNT(x));
    for (int i = 0; i < 300; i++)
        must(rigel_submit(&add, .data = {RIGEL_COMMUTE(h), RIGEL_COMMUTE(h)}, .arg = NUMBER(1),
                          .on = RIGEL_ON_WORKER(i % rigel_worker_count())));
    assert_int_equal(value_of(h), 300);
    must(rigel_shutdown());
}

DEVICE_TEST(a_commuting_write_overtakes_one_that_is_blocked_and_nothing_else) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    rigel_handle h = numbers("x", NULL, 8), before = numbers("before", NULL, 8),
                 after = numbers("after", NULL, 8);
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        rigel_event go, second, read;
        must(rigel_event_create(&go, "go"));
        must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(100)));
        must(rigel_submit(&copy, .data = {RIGEL_R(h), RIGEL_W(before)}));
        must(rigel_submit(&add, .data = {RIGEL_COMMUTE(h)}, .arg = NUMBER(1), .after = &go,
                          .after_count = 1));
        must(rigel_submit(&add, .data = {RIGEL_COMMUTE(h)}, .arg = NUMBER(10), .on = on,
                          .done = &second));
        must(rigel_submit(&copy, .data = {RIGEL_R(h), RIGEL_W(after)}, .done = &read));
        must(rigel_wait(second));
        must_fail(rigel_try_wait(read), RIGEL_EBUSY, "pending");
        must(rigel_event_signal(go, RIGEL_OK));
        assert_int_equal(value_of(before), 100);
        assert_int_equal(value_of(after), 111);
    }
    must(rigel_shutdown());
}

TEST(a_task_that_waits_for_one_handle_leaves_its_others_free) {
    uint32_t x = 0, y = 0;
    struct latch latch = {0};
    rigel_event both, single;
    start("RIGEL_NCPU=2");
    rigel_handle hx = numbers("x", &x, 1), hy = numbers("y", &y, 1);
    must(rigel_submit(&blocker, .data = {RIGEL_COMMUTE(hx)}, .arg = POINTER(&latch)));
    await(latch.entered);
    must(rigel_submit(&add, .data = {RIGEL_COMMUTE(hy), RIGEL_COMMUTE(hx)}, .arg = NUMBER(1),
                      .done = &both));
    must(rigel_submit(&add, .data = {RIGEL_COMMUTE(hy)}, .arg = NUMBER(10), .done = &single));
    must(rigel_wait(single));
    must_fail(rigel_try_wait(both), RIGEL_EBUSY, "pending");
    latch.open = true;
    assert_int_equal(value_of(hy), 11);
    must(rigel_shutdown());
}

DEVICE_TEST(a_failed_commuting_write_poisons_and_lets_the_others_end) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    rigel_handle h = numbers("x", NULL, 8);
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(0)));
        for (int i = 0; i < 20; i++)
            must(rigel_submit(i == 10 ? &failing : &add, .data = {RIGEL_COMMUTE(h)},
                              .arg = NUMBER(1), .on = i == 10 ? on : i % 3));
        must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_ETASK, "failing");
        must_fail(rigel_wait_all(), RIGEL_ETASK, "failing");
    }
    must(rigel_shutdown());
}

TEST(a_commuting_write_waits_for_a_read_hold) {
    uint32_t x = 0;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_acquire(h, RIGEL_READ, NULL));
    must(rigel_submit(&add, .data = {RIGEL_COMMUTE(h)}, .arg = NUMBER(1)));
    must_fail(rigel_wait_all(), RIGEL_EDEADLOCK, "read hold on \"x\"");
    assert_int_equal(x, 0);
    must(rigel_release(h));
    assert_int_equal(value_of(h), 1);
    must(rigel_shutdown());
}
