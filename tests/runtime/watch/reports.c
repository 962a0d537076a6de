/* What Rigel prints by itself: stalls, dumps and errors that nobody collected. */
#include "support/hangs.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool finished;

static void *keep_cpus_busy(void *arg) {
    while (!finished) {
        must(rigel_submit(&nothing, .on = RIGEL_ON_CPU));
        sleep_ms(1);
    }
    return arg;
}

/* B5 */
DEVICE_TEST(a_long_kernel_is_named_while_cpu_tasks_finish) {
    uint32_t x = 1;
    start_devices(1, "16M", "RIGEL_NCPU=1 RIGEL_STALL_TIME=0.2");
    rigel_handle h = numbers("x", &x, 1);
    rigel_task task = {RIGEL_TASK_FIELDS(&dawdle), .data = {RIGEL_RW(h)}, .arg = MILLISECONDS(1),
                       .on = RIGEL_ON_GPU};
    for (int i = 0; i < 20; i++) {
        must(rigel_submit_at(&task, __FILE__, __LINE__));
        must(rigel_wait_all());
    }
    capture_stderr();
    pthread_t other = spawn(keep_cpus_busy, NULL);
    task.arg = (rigel_value)MILLISECONDS(2500);
    int sent = line_of(rigel_submit_at(&task, __FILE__, __LINE__));
    int waited = line_of(rigel_unregister(h));
    finished = true;
    join(other);
    must_contain(captured(), "stall: task \"dawdle\"", at(sent), device_facts(0).name,
                 "usually takes", "waits in rigel_unregister(\"x\")", at(waited));
    if (on_real_gpu)
        must_contain(captured(), "its kernel");
    assert_int_equal(occurrences(captured(), "stall: task \"dawdle\""), 1);
    must(rigel_shutdown());
}

TEST(a_stalled_cpu_task_is_named_once) {
    uint32_t x = 1;
    struct latch latch = {0};
    rigel_event go;
    start("RIGEL_NCPU=1 RIGEL_STALL_TIME=0.05");
    capture_stderr();
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_event_create(&go, NULL));
    must(rigel_submit(&nothing, .data = {RIGEL_RW(h)}, .after = &go, .after_count = 1));
    int sent = line_of(rigel_submit(&blocker, .data = {RIGEL_RW(h)}, .arg = POINTER(&latch)));
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1)));
    must(rigel_event_signal(go, RIGEL_OK));
    await_output("stall: task \"blocker\"");
    sleep_ms(200);
    must_contain(captured(), at(sent), "cpu0", "none like it", "1 other task waits");
    assert_int_equal(occurrences(captured(), "stall: task \"blocker\""), 1);
    latch.open = true;
    assert_int_equal(value_of(h), 2);
    must(rigel_shutdown());
}

TEST(a_codelet_known_to_be_slow_is_no_stall) {
    start("RIGEL_NCPU=1 RIGEL_STALL_TIME=0.05");
    for (int i = 0; i < 4; i++) {
        capture_stderr();
        must(rigel_submit(&dawdle, .arg = MILLISECONDS(i < 3 ? 400 : 150)));
        must(rigel_wait_all());
    }
    assert_int_equal(occurrences(captured(), "stall"), 0);
    must(rigel_shutdown());
}

static void *release_after_the_report(void *handle) {
    await_output("stall:");
    sleep_ms(200);
    must(rigel_release(*(rigel_handle *)handle));
    return NULL;
}

/* C8 */
TEST(a_long_wait_behind_a_detached_hold_is_reported_once_and_goes_on) {
    uint32_t x = 1;
    start("RIGEL_NCPU=1 RIGEL_STALL_TIME=0.05");
    capture_stderr();
    rigel_handle h = numbers("x", &x, 1);
    int taken = line_of(rigel_acquire(h, RIGEL_READ, NULL));
    must(rigel_detach(h));
    pthread_t heir = spawn(release_after_the_report, &h);
    int waited = line_of(rigel_unregister(h));
    join(heir);
    must_contain(captured(), at(waited), "detached read hold", at(taken), "the wait goes on");
    assert_int_equal(occurrences(captured(), "stall:"), 1);
    must(rigel_shutdown());
}

static void *wait_for_all(void *arg) {
    must(rigel_wait_all());
    return arg;
}

TEST(a_dump_lists_tasks_holds_events_and_threads) {
    uint32_t x = 1;
    struct latch latch = {0};
    rigel_event go;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    int made = line_of(rigel_event_create(&go, "go"));
    int taken = line_of(rigel_acquire(h, RIGEL_READ, NULL));
    must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    for (int i = 0; i < 300; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1)));
    pthread_t waiter = spawn(wait_for_all, NULL);
    await(latch.entered);
    await_one_waiter();
    const char *dump = dumped();
    must_contain(dump, "301 tasks pending, 1 hold", "cpu0 runs task \"blocker\"", at(made),
                 "not signalled", at(taken), "rigel_wait_all()");
    assert_int_equal(occurrences(dump, "; read-write \"x\""), 300);
    latch.open = true;
    must(rigel_release(h));
    join(waiter);
    must(rigel_shutdown());
}

TEST(a_signal_asks_for_a_dump_until_shutdown) {
    struct latch latch = {0};
    struct sigaction action;
    start(format("RIGEL_NCPU=1 RIGEL_DUMP_SIGNAL=%d", SIGUSR1));
    must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    await(latch.entered);
    for (int i = 0; i < 2; i++) {
        capture_stderr();
        raise(SIGUSR1);
        await_output("ready or running");
        must_contain(captured(), "1 task pending", "cpu0 runs task \"blocker\"");
    }
    latch.open = true;
    must(rigel_shutdown());
    sigaction(SIGUSR1, NULL, &action);
    assert_true(action.sa_handler == SIG_DFL);
}

TEST(shutdown_prints_errors_that_nobody_collected) {
    start("RIGEL_NCPU=1");
    capture_stderr();
    int sent = line_of(rigel_submit(&failing));
    assert_int_equal(rigel_release((rigel_handle){0}), RIGEL_EINVAL);
    must_fail(rigel_shutdown(), RIGEL_ETASK, "\"failing\"");
    must_contain(captured(), "\"failing\"", at(sent), "never read why", "rigel_release");
}

TEST(shutdown_is_silent_about_collected_errors) {
    start("RIGEL_NCPU=1");
    must(rigel_submit(&failing));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "\"failing\"");
    capture_stderr();
    must(rigel_shutdown());
    assert_string_equal(captured(), "");
}

TEST(exit_prints_errors_that_nobody_collected) {
    if (SANITIZED)
        skip_test("a sanitizer objects to an exit with threads running");
    capture_stderr();
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        static struct latch never;
        start("RIGEL_NCPU=1");
        must(rigel_submit(&failing));
        await(tasks_run_on(-1) == 1);
        must(rigel_submit(&blocker, .arg = POINTER(&never)));
        await(never.entered); /* so the one worker is done with the failure */
        exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    must_contain(captured(), "the program exits with", "\"failing\"");
}

static int give_way(const rigel_call *call) {
    (void)call;
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    sleep_ms(2);
    return 0;
}

/* On one core, the thread that such a worker wakes runs before the worker has tidied up. */
TEST(an_exit_after_the_last_result_reports_nothing) {
    if (SANITIZED)
        skip_test("a sanitizer objects to an exit with threads running");
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    capture_stderr();
    fflush(NULL);
    for (int round = 0; round < 3; round++) {
        pid_t child = fork();
        if (child == 0) {
            start("RIGEL_NCPU=1");
            rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
            must(rigel_submit(&(rigel_codelet){.cpu = give_way}, .data = {RIGEL_RW(x)}));
            must(rigel_unregister(x));
            exit(0);
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    assert_string_equal(captured(), "");
}

static void linger(void *arg, rigel_status status) {
    struct latch *latch = arg;
    must(status);
    latch->entered++;
    await(latch->open);
}

TEST(reports_on_a_callback_keep_off_the_scratch_space_that_went_with_its_handle) {
    struct latch latch = {0};
    capture_stderr();
    start("RIGEL_NCPU=2 RIGEL_STALL_TIME=50ms");
    rigel_handle space = numbers("space", NULL, 1);
    must(rigel_submit(&nothing, .data = {RIGEL_SCRATCH(space)}, .callback = linger,
                      .callback_arg = &latch));
    await(latch.entered);
    must(rigel_unregister(space));
    await_output("stall: the callback of task \"nothing\"");
    must_contain(dumped(), "): issued\n");
    latch.open = true;
    must(rigel_shutdown());
}

TEST(a_body_past_its_limit_stalls_as_itself_and_not_as_its_callback) {
    static struct latch latch;
    capture_stderr();
    start("RIGEL_TASK_TIMEOUT=10ms RIGEL_STALL_TIME=100ms");
    must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    must_fail(rigel_wait_all(), RIGEL_ETIMEOUT, "blocker");
    await_output("stall: ");
    must_contain(captured(), "stall: task \"blocker\"");
    must_fail(rigel_shutdown(), RIGEL_ETIMEOUT, "still running");
}
