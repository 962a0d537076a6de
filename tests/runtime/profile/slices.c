/* What a trace shows of tasks, copies, waits and holds. */
#include "support/viewer.h"

#include <pthread.h>
#include <time.h>

#define MS 1000000L

static const char *device_name(void) {
    return on_real_gpu ? "cuda0" : "sim0";
}

static int64_t wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

TEST(a_task_shows_its_codelet_line_handles_and_outcome) {
    enter_scratch_folder();
    start("RIGEL_NCPU=2 RIGEL_TRACE=t");
    rigel_handle x = numbers("x", (uint32_t[4]){0}, 4), y = numbers(NULL, NULL, 4);
    int line = __LINE__ + 1;
    must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(y)}, .on = RIGEL_ON_WORKER(1)));
    must(rigel_submit(&failing, .data = {RIGEL_RW(y)}));
    must(rigel_submit(NAMED("victim"), .data = {RIGEL_R(y)}));
    must(rigel_submit(NAMED(NULL)));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "returned 7");
    must(rigel_shutdown());

    view("t");
    must_contain(nth_slice("cpu1", "copy", 0)->notes, format("slices.c:%d;", line), "0 read=x;",
                 "1 write=the handle of codelets.c:", "outcome=ok;");
    must_contain(only_slice("failing")->notes, "outcome=failed;", "cause=its body returned 7;");
    must_contain(only_slice("victim")->notes, "outcome=skipped;", "cause=task \"failing\"");
    assert_true(has_arrow(only_slice("failing"), only_slice("victim")));
    assert_string_equal(only_slice("(unnamed)")->category, "task");
}

static void keep_the_engine_away(void *unused, rigel_status status) {
    (void)unused;
    must(status);
    sleep_ms(on_real_gpu ? 50 : 0);
}

/* The rounds are far enough apart for a GPU's clock to be set anew. */
DEVICE_TEST(a_device_task_has_its_own_time_on_the_hosts_clock_exclusively) {
    enum {
        ROUNDS = 3,
        SLACK = MS / 10
    };
    enter_scratch_folder();
    start_devices(1, "1M", "RIGEL_NCPU=1 RIGEL_CUDA_STREAMS=2 RIGEL_TRACE=t");
    int64_t before[ROUNDS], after[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        sleep_ms(on_real_gpu ? 150 : 1);
        before[i] = wall_clock();
        for (int twice = 0; twice < 2; twice++)
            must(rigel_submit(&dawdle, .arg = MILLISECONDS(10), .on = RIGEL_ON_WORKER(2),
                              .callback = twice ? NULL : keep_the_engine_away));
        must(rigel_wait_all());
        after[i] = wall_clock();
    }
    must(rigel_shutdown());

    view("t");
    const char *stream = strdup(format("%s.1", device_name()));
    for (size_t i = 0; i < 2 * (size_t)ROUNDS; i++) {
        const struct slice *task = nth_slice(stream, "dawdle", i);
        const struct slice *launch = nth_slice(format("rigel-%s", device_name()), "dawdle", i);
        int64_t slack = after[i / 2] - task->end;
        printf("begins %.1f us after its launch, takes %.1f us, ends %.1f us before the wait\n",
               (double)(task->begin - launch->begin) / 1e3, (double)(task->end - task->begin) / 1e3,
               (double)slack / 1e3);
        assert_int_equal(launch->serial, task->serial);
        must_contain(launch->notes, format("place=%s;", stream));
        assert_true(task->end - task->begin >= 9 * MS);
        assert_true(launch->begin > before[i / 2] - SLACK && task->begin > launch->begin - SLACK);
        assert_true(slack > -SLACK);
        assert_null(task->parent);
        /* The host hears of the second 40 ms late, but it was queued right behind the first. */
        const struct slice *first = nth_slice(stream, "dawdle", i - i % 2);
        if (on_real_gpu && task != first && launch->end < first->end)
            assert_true(task->begin < first->end + 20 * MS);
    }
    free((void *)stream);
}

DEVICE_TEST(copies_show_their_handle_and_bytes) {
    static uint32_t values[1000];
    enter_scratch_folder();
    start_devices(1, "1M", "RIGEL_NCPU=1 RIGEL_TRACE=t");
    rigel_handle x = numbers("x", values, COUNT(values));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    assert_int_equal(value_of(x), 1);
    must(rigel_shutdown());

    view("t");
    const struct slice *in = nth_slice(format("to %s", device_name()), "copy \"x\"", 0);
    const struct slice *out = nth_slice(format("from %s", device_name()), "copy \"x\"", 0);
    must_contain(in->notes, "0 handle=x;", "bytes=4000;", "outcome=ok;");
    must_contain(out->notes, "0 handle=x;", "bytes=4000;");
    assert_true(in->begin < only_slice("add")->end && only_slice("add")->begin < out->end);
    assert_true(has_arrow(only_slice("add"), only_slice("hold \"x\"")));
}

TEST(a_fault_and_a_refusal_show_on_the_stream) {
    static const rigel_status outcomes[] = {RIGEL_OK, RIGEL_ELAUNCH, RIGEL_EDEVICE};
    enter_scratch_folder();
    start("RIGEL_NCPU=2 RIGEL_SIM=sm_90:refuse=2:fault=3 RIGEL_CUDA_STREAMS=1 RIGEL_LOG=off "
          "RIGEL_TRACE=t");
    for (int i = 0; i < 3; i++) {
        must(rigel_submit(&nothing, .on = RIGEL_ON_GPU));
        must_fail(rigel_wait_all(), outcomes[i], "simulated");
    }
    must(rigel_shutdown());
    view("t");
    must_contain(nth_slice("sim0.0", NULL, 0)->notes, "outcome=ok;");
    must_contain(nth_slice("sim0.0", NULL, 1)->notes, "outcome=failed;", "a simulated refusal");
    must_contain(nth_slice("sim0.0", NULL, 2)->notes, "outcome=failed;", "is lost");
}

TEST(a_time_limit_shows_while_the_body_still_runs) {
    struct latch latch = {0};
    enter_scratch_folder();
    start("RIGEL_NCPU=1 RIGEL_TASK_TIMEOUT=20ms RIGEL_LOG=off RIGEL_TRACE=t");
    rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
    must(rigel_submit(&blocker, .data = {RIGEL_RW(x)}, .arg = POINTER(&latch)));
    must_fail(rigel_wait_all(), RIGEL_ETIMEOUT, "time limit");
    latch.open = true;
    while (rigel_acquire(x, RIGEL_WRITE, NULL) != RIGEL_OK) {
        must_contain(rigel_error_message(), "time limit");
        sleep_ms(1);
    }
    must(rigel_release(x));
    must(rigel_submit(&(rigel_codelet){.cpu = nothing.cpu, .timeout = RIGEL_NONE}));
    must(rigel_shutdown()); /* the one worker has buried the first by the time it ran the second */
    view("t");
    assert_int_equal(count_slices(NULL, "blocker"), 2);
    const struct slice *body = nth_slice("cpu0", "blocker", 0),
                       *verdict = nth_slice(NULL, "blocker", 1);
    must_contain(body->notes, "outcome=failed;", "time limit");
    must_contain(verdict->notes, "outcome=failed;", "may still be running");
    assert_true(verdict->end < body->end);
}

static void *wait_for(void *event) {
    must(rigel_wait(*(rigel_event *)event));
    return NULL;
}

TEST(waits_holds_and_deadlocks_show) {
    enter_scratch_folder();
    start("RIGEL_NCPU=1 RIGEL_TRACE=t");
    rigel_handle x = numbers("x", (uint32_t[1]){0}, 1), y = numbers("y", (uint32_t[1]){0}, 1);
    must(rigel_acquire(x, RIGEL_READ_WRITE, NULL));
    must(rigel_acquire(y, RIGEL_READ, NULL));
    must(rigel_submit(NAMED("behind"), .data = {RIGEL_R(x)}));
    must_fail(rigel_wait_all(), RIGEL_EDEADLOCK, "hold");
    must_fail(rigel_unregister(x), RIGEL_EDEADLOCK, "hold");
    must(rigel_release(x));
    must(rigel_release(y));
    must(rigel_shutdown());

    view("t");
    const struct slice *first = nth_slice("holds", "hold \"x\"", 0);
    const struct slice *second = nth_slice("holds 2", "hold \"y\"", 0);
    assert_true(first->begin < second->begin && first->end < second->end);
    must_contain(first->notes, "0 read-write=x;", "slices.c:");
    assert_true(has_arrow(first, only_slice("behind")));
    must_contain(nth_slice("main thread", "rigel_wait_all", 0)->notes, "outcome=failed;", "hold");
    must_contain(nth_slice("main thread", "rigel_unregister", 0)->notes, "=x;", "outcome=failed;");
}

/* Every trace has the name "rigel_wait_children" from its start. */
static bool names_a_wait(const char *path) {
    static const char name[] = "rigel_wait";
    size_t size;
    const char *at = read_file(path, &size), *end = at + size;
    while ((at = memmem(at, (size_t)(end - at), name, strlen(name))) && at[strlen(name)] == '_')
        at++;
    return at != NULL;
}

TEST(each_waiting_thread_has_a_lane) {
    enter_scratch_folder();
    start("RIGEL_NCPU=1 RIGEL_TRACE=t");
    rigel_event event;
    must(rigel_event_create(&event, "go"));
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for, &event);
    await(names_a_wait("t"));
    must(rigel_event_signal(event, RIGEL_OK));
    pthread_join(thread, NULL);
    must(rigel_shutdown());
    view("t");
    must_contain(only_slice("rigel_wait")->lane, "thread ");
    assert_true(only_slice("rigel_wait")->end >
                nth_slice("main thread", "signal \"go\"", 0)->begin);
}

TEST(holds_beyond_the_lanes_still_show) {
    enter_scratch_folder();
    start("RIGEL_NCPU=1 RIGEL_TRACE=t");
    rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
    for (int i = 0; i < 70; i++)
        must(rigel_acquire(x, RIGEL_READ, NULL));
    for (int i = 0; i < 70; i++)
        must(rigel_release(x));
    must(rigel_shutdown());
    view("t");
    assert_int_equal(count_slices(NULL, "hold \"x\""), 70);
    assert_int_equal(count_slices("main thread", "hold \"x\""), 6);
}

TEST(lanes_come_in_the_order_of_the_machine_and_not_of_their_names) {
    static const char *const names[] = {"cpu0",    "cpu1",      "sim0.0",
                                        "to sim0", "from sim0", "main thread"};
    enter_scratch_folder();
    start("RIGEL_NCPU=2 RIGEL_SIM=sm_90:1M RIGEL_CUDA_STREAMS=1 RIGEL_TRACE=t");
    must(rigel_wait_all());
    must(rigel_shutdown());
    view("t");
    const char *picture = shell(0, format("%s timeline t", built("tools/rigel")));
    assert_null(strstr(picture, ">Rigel<"));
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_string_equal(lane_at_rank(i + 1), names[i]);
        assert_non_null(picture = strstr(picture, format(">%s<", names[i])));
    }
}
