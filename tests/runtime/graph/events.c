/* Events that nobody signals, and cycles of explicit dependencies. */
#include "support/hangs.h"

/* C5 */
DEVICE_TEST(an_event_with_nobody_left_to_signal_it_is_a_deadlock) {
    skip_if_a_wrapper_has_threads();
    uint32_t x = 1;
    rigel_event go;
    start_devices(1, "16M", "RIGEL_NCPU=0");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1)));
    int made = line_of(rigel_event_create(&go, "go"));
    must_deadlock(rigel_wait(go));
    must_say("event \"go\"", at(made), "no thread is left to signal it");
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .after = &go,
                      .after_count = 1));
    must_deadlock(rigel_acquire(h, RIGEL_READ, NULL));
    must_say("task \"add\"", "event \"go\"", at(made));
    must_deadlock(rigel_wait_all());
    must_deadlock(rigel_shutdown());
    must(rigel_event_signal(go, RIGEL_OK));
    assert_int_equal(value_of(h), 3);
    must(rigel_shutdown());
}

TEST(an_event_that_nothing_waits_for_does_not_block_shutdown) {
    rigel_event unused;
    start("RIGEL_NCPU=1");
    must(rigel_event_create(&unused, NULL));
    must(rigel_wait_all());
    must(rigel_shutdown());
}

static void *signal_late(void *event) {
    await_one_waiter();
    sleep_ms(200);
    must(rigel_event_signal(*(rigel_event *)event, RIGEL_OK));
    return NULL;
}

/* C8 */
TEST(another_thread_may_signal_late) {
    rigel_event go;
    start("RIGEL_NCPU=1");
    must(rigel_event_create(&go, "go"));
    pthread_t other = spawn(signal_late, &go);
    must(rigel_wait(go));
    join(other);
    must(rigel_shutdown());
}

/* C7 */
TEST(a_task_may_not_follow_the_event_that_it_signals) {
    rigel_event e;
    start("RIGEL_NCPU=1");
    int made = line_of(rigel_event_create(&e, "e"));
    must_deadlock(rigel_submit(&nothing, .after = &e, .after_count = 1, .signals = e));
    must_say("event \"e\"", at(made), "the same task signals");
    must(rigel_submit(&nothing, .signals = e));
    must(rigel_wait(e));
    assert_int_equal(tasks_run_on(-1), 1);
    must(rigel_shutdown());
}

/* C7 */
TEST(a_ring_of_events_is_refused_by_the_submit_that_closes_it) {
    rigel_event a, b, c;
    start("RIGEL_NCPU=1");
    must(rigel_event_create(&a, "a"));
    must(rigel_event_create(&b, "b"));
    must(rigel_event_create(&c, "c"));
    int first = line_of(rigel_submit(&nothing, .after = &a, .after_count = 1, .signals = b));
    int second = line_of(rigel_submit(&nothing, .after = &b, .after_count = 1, .signals = c));
    must_deadlock(rigel_submit(&nothing, .after = &c, .after_count = 1, .signals = a));
    must_say("event \"a\"", "event \"b\"", "event \"c\"", at(first), at(second));
    must(rigel_event_signal(a, RIGEL_OK));
    must(rigel_wait(c));
    must(rigel_shutdown());
}

/* C7 */
TEST(a_cycle_through_an_event_and_data_is_refused) {
    uint32_t x = 1;
    rigel_event e;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_event_create(&e, "e"));
    int sent = line_of(rigel_submit(&nothing, .data = {RIGEL_R(h)}, .after = &e, .after_count = 1));
    must_deadlock(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(9), .signals = e));
    must_say("task \"fill\"", at(sent), "event \"e\"");
    must(rigel_submit(&nothing, .data = {RIGEL_R(h)}, .signals = e));
    must(rigel_unregister(h));
    assert_int_equal(x, 1);
    must(rigel_shutdown());
}
