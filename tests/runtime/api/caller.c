/* The hooks of rigel/ext.h that concern the calling thread, and how busy Rigel is. */
#include "support/hangs.h"

#include <rigel/ext.h>

static void *fail_under_rigels_name(void *unused) {
    must_fail(rigel_release((rigel_handle){0}), RIGEL_EINVAL, "rigel_release");
    return unused;
}

TEST(reports_name_the_front_ends_call) {
    uint32_t value = 0;
    start("");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_acquire(x, RIGEL_READ, NULL));
    assert_null(rigel_set_call_name("their_unregister"));
    must_fail(rigel_unregister(x), RIGEL_EDEADLOCK, "their_unregister(\"x\")");
    assert_string_equal(rigel_set_call_name("their_release"), "their_unregister");
    must(rigel_release(x));
    must_fail(rigel_release(x), RIGEL_EINVAL, "their_release");
    join(spawn(fail_under_rigels_name, NULL));
    assert_string_equal(rigel_set_call_name(NULL), "their_release");
    must_fail(rigel_release(x), RIGEL_EINVAL, "rigel_release");
    must(rigel_shutdown());
}

TEST(a_front_ends_refusal_is_the_threads_message_and_spoils_its_recording) {
    rigel_recording recording;
    must_fail(rigel_refuse(RIGEL_EINVAL, "not so"), RIGEL_EINVAL, "not so");
    start("");
    must(rigel_record_begin());
    must(rigel_refuse(RIGEL_OK, "all is well"));
    must(rigel_record_end(&recording));
    must(rigel_record_begin());
    assert_true(rigel_is_recording());
    must_fail(rigel_refuse(RIGEL_ESYSTEM, "nor so"), RIGEL_ESYSTEM, "nor so");
    must_fail(rigel_record_end(&recording), RIGEL_EINVAL, "was refused", "nor so");
    assert_false(rigel_is_recording());
    must(rigel_shutdown());
}

static int note_cpu_worker(const rigel_call *call) {
    *(int *)pointer_in(call) = rigel_this_cpu_worker();
    return 0;
}

TEST(only_a_cpu_workers_thread_has_a_number) {
    int seen[4];
    start("RIGEL_NCPU=3 RIGEL_SIM=sm_90 RIGEL_CUDA_STREAMS=1");
    for (int i = 0; i < 4; i++)
        must(rigel_submit(&(rigel_codelet){.cpu = note_cpu_worker}, .arg = POINTER(&seen[i]),
                          .on = RIGEL_ON_WORKER(i)));
    assert_int_equal(rigel_this_cpu_worker(), -1);
    must(rigel_shutdown());
    assert_memory_equal(seen, ((int[]){0, 1, 2, -1}), sizeof seen);
}

TEST(pending_tasks_and_idle_workers_are_counted) {
    struct latch latch = {0};
    start("RIGEL_NCPU=3");
    rigel_handle x = numbers("x", NULL, 1);
    await(rigel_idle_count() == 3);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(rigel_pending_count(), i);
        must(rigel_submit(&blocker, .data = {RIGEL_W(x)}, .arg = POINTER(&latch)));
    }
    await(latch.entered && rigel_idle_count() == 2);
    latch.open = true;
    must(rigel_wait_all());
    assert_int_equal(rigel_pending_count(), 0);
    must(rigel_shutdown());
}

enum {
    WINDOW = 4,
    TASKS = 100
};

/* Never returns if the window pauses this thread, since the first task runs until the end. */
static void submit_past_the_window(void) {
    static struct latch latch;
    latch.open = false;
    for (int i = 0; i < TASKS; i++)
        must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    assert_int_equal(rigel_pending_count(), TASKS);
    latch.open = true;
}

TEST(a_new_window_holds_at_once_and_zero_brings_the_setting_back) {
    start("RIGEL_NCPU=1 RIGEL_WINDOW=1000");
    must(rigel_submit(&nothing));
    must_fail(rigel_set_window(-1), RIGEL_EINVAL, "-1 tasks");
    must(rigel_set_window(WINDOW));
    for (int i = 0; i < TASKS; i++) {
        must(rigel_submit(&dawdle, .arg = MILLISECONDS(1)));
        assert_in_range(rigel_pending_count(), 0, WINDOW);
    }
    must(rigel_wait_all());
    must(rigel_set_window(0));
    submit_past_the_window();
    must(rigel_shutdown());
}

static void *work_as_one_of_rigels(void *unused) {
    rigel_adopt_thread();
    submit_past_the_window();
    must_fail(rigel_wait_all(), RIGEL_ESTATE, "must not block");
    return unused;
}

TEST(an_adopted_thread_is_never_paused_and_may_not_block) {
    start(format("RIGEL_WINDOW=%d", WINDOW));
    join(spawn(work_as_one_of_rigels, NULL));
    must(rigel_shutdown());
}

static void describe_outside(char *text, size_t room) {
    snprintf(text, room, "\n  a letter is in the post");
}

static void *signal_once_reported(void *event) {
    await_output("a letter is in the post");
    must(rigel_event_signal(*(rigel_event *)event, RIGEL_OK));
    return NULL;
}

TEST(a_front_end_adds_lines_to_dumps_and_to_reports_of_stalls) {
    rigel_event event;
    start("RIGEL_STALL_TIME=20ms");
    rigel_set_reporter(describe_outside);
    assert_int_equal(occurrences(dumped(), "a letter is in the post"), 1);

    capture_stderr();
    must(rigel_event_create(&event, "message"));
    pthread_t thread = spawn(signal_once_reported, &event);
    must(rigel_wait(event));
    join(thread);

    rigel_set_reporter(NULL);
    assert_int_equal(occurrences(dumped(), "a letter is in the post"), 0);
    must(rigel_shutdown());
}
