/* Time limits: a wait fails, while the task itself runs on. */
#include "support/hangs.h"

static void await_unregister(rigel_handle handle) {
    while (rigel_unregister(handle) && strstr(rigel_error_message(), "stays registered"))
        sleep_ms(5);
    must_fail(rigel_unregister(handle), RIGEL_EINVAL, "unregistered");
}

static void await_init(void) {
    rigel_status status;
    while ((status = rigel_init(NULL)) == RIGEL_ETIMEOUT) {
        must_say("still running");
        sleep_ms(5);
    }
    must(status);
}

static void check_new_work_and_shut_down(void) {
    uint32_t y = 1;
    rigel_codelet unhurried = add;
    unhurried.timeout = RIGEL_NONE;
    rigel_handle h = numbers("y", &y, 1);
    must(rigel_submit(&unhurried, .data = {RIGEL_RW(h)}, .arg = NUMBER(1)));
    assert_int_equal(value_of(h), 2);
    must(rigel_shutdown());
}

TEST(a_cpu_task_past_its_limit_fails_the_wait_and_keeps_its_data) {
    uint32_t x = 1;
    struct latch latch = {0};
    start("RIGEL_NCPU=2 RIGEL_TASK_TIMEOUT=0.05");
    rigel_handle h = numbers("x", &x, 1);
    int sent = line_of(rigel_submit(&blocker, .data = {RIGEL_RW(h)}, .arg = POINTER(&latch)));
    must_fail(rigel_wait_all(), RIGEL_ETIMEOUT, "\"blocker\"", at(sent), "time limit");
    must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_ETIMEOUT, at(sent));
    must_fail(rigel_unregister(h), RIGEL_ETIMEOUT, "\"x\" stays registered");
    latch.open = true;
    await_unregister(h);
    await(strstr(dumped(), "still running") == NULL);
    check_new_work_and_shut_down();
}

TEST(shutdown_returns_while_a_cpu_task_is_past_its_own_limit) {
    uint32_t x = 1;
    struct latch latch = {0};
    rigel_codelet limited = blocker;
    limited.timeout = 0.05;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&limited, .data = {RIGEL_RW(h)}, .arg = POINTER(&latch)));
    await(latch.entered);
    must(rigel_submit(&nothing)); /* it has no worker left */
    must_fail(rigel_shutdown(), RIGEL_ETIMEOUT, "time limit");
    must_fail(rigel_init(NULL), RIGEL_ETIMEOUT, "still running");
    latch.open = true;
    await_init();
    check_new_work_and_shut_down();
}

TEST(a_codelets_own_limit_overrides_the_setting) {
    rigel_codelet unlimited = dawdle, generous = dawdle;
    unlimited.timeout = RIGEL_NONE;
    generous.timeout = 1000;
    start("RIGEL_NCPU=2 RIGEL_TASK_TIMEOUT=0.02");
    must(rigel_submit(&unlimited, .arg = MILLISECONDS(200)));
    must(rigel_submit(&generous, .arg = MILLISECONDS(200)));
    must(rigel_shutdown());
}

/* The kernel ends by itself, so it may have ended by any of the later steps. */
DEVICE_TEST(a_kernel_past_its_limit_fails_the_wait_and_loses_the_device) {
    uint32_t x = 1;
    rigel_event done;
    start_devices(1, "16M", "RIGEL_NCPU=1 RIGEL_TASK_TIMEOUT=0.1");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&dawdle, .data = {RIGEL_RW(h)}, .arg = MILLISECONDS(2000), .on = RIGEL_ON_GPU,
                      .done = &done));
    must_fail(rigel_wait(done), RIGEL_ETIMEOUT, "\"dawdle\"", "time limit", "given up");
    assert_true(device_facts(0).lost);
    await_unregister(h);
    await(strstr(dumped(), "still running") == NULL);
    check_new_work_and_shut_down();
}

DEVICE_TEST(rigel_starts_again_after_a_kernel_past_its_own_limit) {
    uint32_t x = 1;
    rigel_codelet limited = dawdle;
    limited.timeout = 0.1;
    start_devices(1, "16M", "RIGEL_NCPU=0");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&limited, .data = {RIGEL_RW(h)}, .arg = MILLISECONDS(2000)));
    must_fail(rigel_shutdown(), RIGEL_ETIMEOUT, "time limit");
    await_init();
    check_new_work_and_shut_down();
}

TEST(shutdown_returns_while_a_device_still_runs_a_task) {
    uint32_t x = 1;
    struct latch latch = {0};
    start("RIGEL_NCPU=0 RIGEL_SIM=sm_90:1M RIGEL_TASK_TIMEOUT=0.1");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&blocker, .data = {RIGEL_RW(h)}, .arg = POINTER(&latch)));
    must_fail(rigel_wait_all(), RIGEL_ETIMEOUT, "\"blocker\"", "sim0");
    must_fail(rigel_unregister(h), RIGEL_ETIMEOUT, "stays registered");
    must_fail(rigel_shutdown(), RIGEL_ETIMEOUT, "still");
    latch.open = true;
    await_init();
    check_new_work_and_shut_down();
}

TEST(waiting_on_several_streams_does_not_count_against_the_limit) {
    struct latch latch = {0};
    rigel_codelet hasty = nothing;
    hasty.timeout = 0.5;
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90");
    rigel_handle slow = numbers("slow", NULL, 1), quick = numbers("quick", NULL, 1);
    must(rigel_submit(&blocker, .data = {RIGEL_W(slow)}, .arg = POINTER(&latch),
                      .on = RIGEL_ON_WORKER(1)));
    must(rigel_submit(&dawdle, .data = {RIGEL_W(quick)}, .arg = MILLISECONDS(50),
                      .on = RIGEL_ON_WORKER(2)));
    must(rigel_submit(&hasty, .data = {RIGEL_R(slow), RIGEL_R(quick)}, .on = RIGEL_ON_WORKER(3)));
    sleep_ms(1000);
    latch.open = true;
    must(rigel_wait_all());
    must(rigel_shutdown());
}

GPU_TEST(other_data_can_be_unregistered_while_a_kernel_is_past_its_limit) {
    static uint32_t x[1 << 20];
    rigel_codelet limited = dawdle;
    limited.timeout = 0.1;
    start_devices(1, "64M", "");
    rigel_handle h = numbers("x", x, COUNT(x));
    for (uint32_t trip = 1; trip <= 3; trip++) {
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
        must(rigel_acquire(h, RIGEL_READ_WRITE, NULL));
        must(rigel_release(h));
    }
    must(rigel_submit(&limited, .arg = MILLISECONDS(4000), .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_ETIMEOUT, "time limit");
    must(rigel_unregister(h));
    must_fail(rigel_shutdown(), RIGEL_ETIMEOUT, "still running"); /* before the kernel ends */
    assert_int_equal(x[COUNT(x) - 1], 3);
    await(rigel_init(NULL) == RIGEL_OK);
    must(rigel_shutdown());
}
