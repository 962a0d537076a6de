/* Cancelling tasks that have not started. */
#include "support/hangs.h"

DEVICE_TEST(a_cancelled_task_poisons_its_output_and_spares_the_rest) {
    uint32_t x = 1, y = 1;
    rigel_event doomed;
    start_devices(1, "16M", "RIGEL_NCPU=0");
    rigel_handle hx = numbers("x", &x, 1), hy = numbers("y", &y, 1);
    must(rigel_acquire(hx, RIGEL_READ_WRITE, NULL));
    int sent = line_of(rigel_submit(&copy, .data = {RIGEL_R(hx), RIGEL_W(hy)}, .done = &doomed));
    must(rigel_submit(&add, .data = {RIGEL_RW(hx)}, .arg = NUMBER(1)));
    must(rigel_cancel(doomed));
    must(rigel_release(hx));
    must_fail(rigel_wait(doomed), RIGEL_ECANCELED, "\"copy\"", at(sent));
    must_fail(rigel_unregister(hy), RIGEL_ECANCELED, at(sent));
    assert_int_equal(value_of(hx), 2);
    assert_int_equal(tasks_run_on(0), 1);
    must(rigel_shutdown());
}

TEST(a_task_that_has_started_cannot_be_cancelled) {
    struct latch latch = {0};
    rigel_event done;
    start("RIGEL_NCPU=1");
    must(rigel_submit(&blocker, .arg = POINTER(&latch), .done = &done));
    await(latch.entered);
    assert_int_equal(rigel_cancel(done), RIGEL_EBUSY);
    latch.open = true;
    must(rigel_wait(done));
    assert_int_equal(rigel_cancel(done), RIGEL_EBUSY);
    must(rigel_shutdown());
}

TEST(cancel_all_spares_running_and_later_tasks) {
    uint32_t x = 1;
    struct latch latch = {0};
    rigel_event running;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&blocker, .arg = POINTER(&latch), .done = &running));
    await(latch.entered);
    for (int i = 0; i < 100; i++) {
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1)));
        must(rigel_submit(&nothing));
    }
    must(rigel_cancel_all());
    must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(7)));
    latch.open = true;
    must(rigel_wait(running));
    must_fail(rigel_wait_all(), RIGEL_ECANCELED, "cancel");
    assert_int_equal(value_of(h), 7);
    assert_int_equal(tasks_run_on(-1), 2);
    must(rigel_shutdown());
}
