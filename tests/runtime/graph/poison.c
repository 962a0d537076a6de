/* Poison names a version of the data, and every cause reaches the program. */
#include "support/codelets.h"

DEVICE_TEST(a_failure_never_spoils_a_newer_write) {
    start_devices(2, "1M", "RIGEL_NCPU=2");
    const int places[] = {RIGEL_ON_CPU, RIGEL_ON_DEVICE(0), RIGEL_ON_DEVICE(1)};
    rigel_handle x = numbers("x", NULL, 64), old = numbers("old", NULL, 64);
    rigel_handle new = numbers("new", NULL, 64);
    for (uint32_t i = 0; i < 81; i++) {
        must(rigel_submit(&failing, .data = {RIGEL_W(x)}, .on = places[i % 3]));
        must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(old)}, .on = places[i / 3 % 3]));
        must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(i), .on = places[i / 9 % 3]));
        must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(new)}, .on = places[i / 27]));
        assert_int_equal(value_of(new), i);
        must_fail(rigel_acquire(old, RIGEL_READ, NULL), RIGEL_ETASK, "returned 7");
        must_fail(rigel_wait_all(), RIGEL_ETASK, "2 tasks failed or were skipped");
        assert_int_equal(value_of(x), i);
    }
    must(rigel_shutdown());
}

TEST(a_late_fault_never_spoils_a_newer_write) {
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90:1M:delay=5ms:fault=2");
    rigel_handle x = numbers("x", NULL, 64);
    must(rigel_acquire(x, RIGEL_WRITE, NULL));
    for (uint32_t i = 1; i <= 3; i++)
        must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(i),
                          .on = i < 3 ? RIGEL_ON_GPU : RIGEL_ON_CPU));
    must(rigel_release(x));
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "is lost");
    assert_int_equal(value_of(x), 3);
    must(rigel_shutdown());
}

TEST(the_first_cause_is_kept) {
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90:1M:fault=2");
    rigel_handle x = numbers("x", NULL, 64), y = numbers("y", NULL, 64);
    must(rigel_submit(&failing, .data = {RIGEL_W(x)}, .on = RIGEL_ON_GPU));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_ETASK, "returned 7");
    /* The skipped task may have been launched, and so have been the one to fault. */
    while (!device_facts(0).lost)
        if (rigel_submit(&fill, .data = {RIGEL_W(y)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU) ||
            rigel_acquire(y, RIGEL_READ, NULL) || rigel_release(y))
            must_contain(rigel_error_message(), "lost");
    must_fail(rigel_unregister(x), RIGEL_ETASK, "returned 7");
    must_fail(rigel_wait_all(), RIGEL_ETASK, "returned 7");
    must(rigel_shutdown());
}

/* More failures than Rigel keeps the words of. */
static rigel_status shut_down_after_collecting(size_t collected) {
    rigel_event done[20];
    start("RIGEL_NCPU=1");
    rigel_handle x = numbers("x", NULL, 1);
    for (size_t i = 0; i < COUNT(done); i++)
        must(rigel_submit(&failing, .data = {RIGEL_W(x)}, .done = &done[i]));
    must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(1)));
    assert_int_equal(value_of(x), 1);
    for (size_t i = 0; i < 2 * collected; i++)
        must_fail(rigel_wait(done[i / 2]), RIGEL_ETASK, "returned 7");
    capture_stderr();
    return rigel_shutdown();
}

TEST(shutdown_reports_exactly_the_failures_that_nobody_collected) {
    must(shut_down_after_collecting(20));
    assert_string_equal(captured(), "");
    must_fail(shut_down_after_collecting(19), RIGEL_ETASK, "1 error");
    must_contain(captured(), "1 more error that nobody collected");
}

TEST(a_task_that_lost_its_device_is_not_blamed_on_an_older_version) {
    rigel_event go, done;
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90:1M,sm_90:1M:fault=1");
    rigel_handle x = numbers("x", NULL, 1), y = numbers("y", NULL, 1);
    atomic_int *gate = closed_gate();
    must(rigel_submit(&failing, .data = {RIGEL_W(x)}, .on = RIGEL_ON_CPU));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "failing");
    must(rigel_event_create(&go, "go"));
    must(rigel_submit(&gate_waiter, .data = {RIGEL_W(x)}, .arg = POINTER(gate),
                      .on = RIGEL_ON_DEVICE(0)));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .on = RIGEL_ON_DEVICE(1),
                      .after = &go, .after_count = 1, .done = &done));
    must(rigel_submit(&fill, .data = {RIGEL_W(y)}, .arg = NUMBER(1), .on = RIGEL_ON_DEVICE(1)));
    must_fail(rigel_unregister(y), RIGEL_EDEVICE, "is lost");
    await(tasks_run_on(0) == 1);
    must(rigel_event_signal(go, RIGEL_OK));
    *gate = 1;
    must_fail(rigel_wait(done), RIGEL_ENOWORKER, "cannot run any more");
    must_fail(rigel_unregister(x), RIGEL_ENOWORKER, "cannot run any more");
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "is lost");
    must(rigel_free(gate));
    must(rigel_shutdown());
}
