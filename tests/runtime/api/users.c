/* A program and a library that have both called rigel_init. */
#include "support/codelets.h"

#include <pthread.h>

static const char library_file[] = "library.c";

static rigel_status library_submit(const rigel_codelet *codelet) {
    return rigel_submit_at(&(rigel_task){RIGEL_TASK_FIELDS(codelet)}, library_file, 1);
}

static void library_init(void) {
    must(rigel_init_at(NULL, 0, library_file, 1));
}

/* A whole use of Rigel within one call, whose own task is `codelet`. */
static void *library_call(void *codelet) {
    library_init();
    must(library_submit(codelet));
    assert_int_equal(rigel_wait_all_at(library_file, 2),
                     codelet == &failing ? RIGEL_ETASK : RIGEL_OK);
    must(rigel_shutdown_at(library_file, 3));
    return NULL;
}

static void call_library(const rigel_codelet *codelet, bool on_another_thread) {
    pthread_t thread;
    if (!on_another_thread) {
        library_call((void *)codelet);
        return;
    }
    pthread_create(&thread, NULL, library_call, (void *)codelet);
    pthread_join(thread, NULL);
}

DEVICE_TEST(a_shutdown_beside_a_library_leaves_the_results_in_the_buffers) {
    uint32_t values[2] = {0}, sum = 0;
    rigel_handle halves[2];
    start_devices(1, "16M", "");
    rigel_handle x = numbers("x", values, 2), total = numbers("sum", &sum, 1);
    must(rigel_partition(x, halves, &(rigel_grid){.parts = {2}}));
    must(rigel_set_reduction(total, RIGEL_SUM, RIGEL_INT32));
    must(rigel_submit(&dawdle, .data = {RIGEL_RW(x)}, .arg = MILLISECONDS(30)));
    must(rigel_submit(&add, .data = {RIGEL_RW(halves[1])}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    library_init();
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(total)}, .arg = NUMBER(5), .on = RIGEL_ON_GPU));
    must(rigel_shutdown());
    assert_int_equal(values[1], 1);
    assert_int_equal(sum, 5);
    must(rigel_shutdown());
}

TEST(a_shutdown_beside_a_library_returns_a_failure_once) {
    start("");
    library_init();
    must(rigel_submit(&failing));
    must_fail(rigel_shutdown(), RIGEL_ETASK, "failing");
    must(rigel_shutdown_at(library_file, 3));
    assert_int_equal(rigel_worker_count(), 0);
}

TEST(each_user_gets_its_own_failure) {
    start("");
    for (int on_another_thread = 0; on_another_thread < 2; on_another_thread++) {
        must(rigel_submit(&failing));
        call_library(&nothing, on_another_thread);
        must_fail(rigel_wait_all(), RIGEL_ETASK, "users.c");
        call_library(&failing, on_another_thread);
        must(rigel_wait_all());
    }
    must(rigel_shutdown());
}

TEST(a_failure_of_doubtful_origin_is_told_to_both_users_once) {
    start("");
    library_init();
    must(rigel_submit(&failing));
    assert_int_equal(rigel_wait_all_at(library_file, 2), RIGEL_ETASK);
    must(rigel_wait_all_at(library_file, 2));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "failing");
    must(rigel_wait_all());
    must(rigel_shutdown());
    must(rigel_shutdown());
}

static void *start_and_stop(void *unused) {
    library_init();
    must(library_submit(&nothing));
    must(rigel_shutdown_at(library_file, 3));
    return unused;
}

TEST(a_librarys_shutdown_does_not_wait_behind_the_programs_hold) {
    uint32_t value = 0;
    pthread_t thread;
    start("");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_acquire(x, RIGEL_READ_WRITE, NULL));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    start_and_stop(NULL);
    pthread_create(&thread, NULL, start_and_stop, NULL);
    pthread_join(thread, NULL);

    library_init();
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    must_fail(rigel_shutdown(), RIGEL_EDEADLOCK, "rigel_shutdown()", "release it first");
    must(rigel_release(x));
    must(rigel_shutdown());
    assert_int_equal(value, 2);
    must(rigel_shutdown());
}

TEST(a_librarys_shutdown_does_not_wait_for_a_task_that_was_running_before) {
    struct latch latch = {0};
    start("RIGEL_NCPU=2");
    must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    await(latch.entered);
    start_and_stop(NULL);
    latch.open = true;
    must(rigel_shutdown());
}

static void *start_and_fail(void *unused) {
    library_init();
    must(library_submit(&failing));
    return unused;
}

TEST(the_failure_of_a_user_whose_thread_has_exited_reaches_another_thread) {
    pthread_t thread;
    start("");
    pthread_create(&thread, NULL, start_and_fail, NULL);
    pthread_join(thread, NULL);
    must_fail(rigel_wait_all_at(library_file, 2), RIGEL_ETASK, "failing");
    must(rigel_shutdown_at(library_file, 3));
    assert_int_equal(rigel_shutdown(), RIGEL_ETASK);
}

TEST(a_second_config_that_differs_is_named) {
    capture_stderr();
    start("RIGEL_WINDOW=64");
    must(rigel_init(&(rigel_config){.window = 99, .bind = "None"}));
    assert_string_equal(captured(), "");
    must(rigel_init(&(rigel_config){.check = "nan"}));
    must_contain(captured(),
                 "rigel_init at users.c:", ".check (RIGEL_CHECK) stays \"none\", not \"nan\"");
    for (int i = 0; i < 3; i++)
        must(rigel_shutdown());
}

static void *record_and_leave(void *unused) {
    must(rigel_record_begin());
    must(rigel_submit(&nothing));
    return unused;
}

static void *record_and_stay(void *arg) {
    struct latch *latch = arg;
    record_and_leave(NULL);
    latch->entered = 1;
    await(latch->open);
    return NULL;
}

TEST(a_recording_that_is_never_ended_is_a_failure) {
    pthread_t thread;
    struct latch latch = {0};
    capture_stderr();
    start("");
    pthread_create(&thread, NULL, record_and_leave, NULL);
    pthread_join(thread, NULL);
    must_fail(rigel_wait_all(), RIGEL_ESTATE,
              "the recording begun at users.c:", "thread that exited");
    pthread_create(&thread, NULL, record_and_stay, &latch);
    await(latch.entered);
    must_fail(rigel_shutdown(), RIGEL_ESTATE, "was not ended", "rigel_record_end");
    latch.open = true;
    pthread_join(thread, NULL);
}
