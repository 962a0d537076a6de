/* Programs that would hang on StarPU, and some that only look as if they would. */
#include "two_ints.h"

#include <sys/wait.h>

/* A test whose body must end in a deadlock report with those words. */
#define DEADLOCK(name, ...)                                            \
    static void name##_scene(void);                                    \
    TEST(name) {                                                       \
        must_contain(must_die(name##_scene), "deadlock", __VA_ARGS__); \
    }                                                                  \
    static void name##_scene(void)

/* C1 */
DEADLOCK(unregister_while_holding, "starpu_data_unregister(\"grid\")", "no thread is left") {
    begin("");
    starpu_data_set_name(a, "grid");
    NAMED(starpu_data_acquire(a, STARPU_R));
    NAMED(starpu_data_unregister(a));
}

static void hold_beside_a_device(void) {
    static float values[1 << 16];
    start_starpu_with_device("");
    starpu_vector_data_register(&a, STARPU_MAIN_RAM, (uintptr_t)values, COUNT(values), 4);
    OK(starpu_data_prefetch_on_node(a, 1, 0));
    NAMED(starpu_data_acquire(a, STARPU_RW));
    NAMED(starpu_data_unregister(a));
}

DEVICE_TEST(unregister_while_holding_beside_a_device) {
    skip_if_a_wrapper_has_threads();
    set_devices(1, "64M", ""); /* skips without a GPU */
    must_contain(must_die(hold_beside_a_device), "deadlock", "starpu_data_unregister");
}

DEADLOCK(unregister_while_holding_without_consistency, "starpu_data_release") {
    begin("");
    starpu_data_set_sequential_consistency_flag(a, 0);
    NAMED(starpu_data_acquire(a, STARPU_R));
    NAMED(starpu_data_unregister(a));
}

DEADLOCK(shutdown_while_holding, "starpu_shutdown") {
    begin("");
    NAMED(starpu_data_acquire(a, STARPU_R));
    NAMED(starpu_shutdown());
}

/* C2 */
DEADLOCK(wait_for_all_behind_a_hold, "starpu_task_wait_for_all", "\"increment\"") {
    begin("");
    NAMED(starpu_data_acquire(a, STARPU_R));
    NAMED(starpu_task_insert(&increment, STARPU_RW, a, 0));
    NAMED(starpu_task_wait_for_all());
}

DEADLOCK(wait_far_behind_a_hold, "starpu_task_wait(", "more tasks in a chain") {
    begin("");
    NAMED(starpu_data_acquire(a, STARPU_R));
    for (int i = 0; i < 100; i++)
        OK(starpu_task_insert(&increment, STARPU_RW, a, 0));
    struct starpu_task *last = task_on(&increment, a);
    last->detach = 0;
    NAMED(starpu_task_submit(last));
    NAMED(starpu_task_wait(last));
}

DEADLOCK(synchronous_task_behind_a_hold, "starpu_task_insert") {
    begin("");
    NAMED(starpu_data_acquire(a, STARPU_R));
    NAMED(starpu_task_insert(&increment, STARPU_RW, a, STARPU_TASK_SYNCHRONOUS, 1, 0));
}

/* C3 */
DEADLOCK(acquire_twice, "starpu_data_acquire") {
    begin("");
    NAMED(starpu_data_acquire(a, STARPU_R));
    NAMED(starpu_data_acquire(a, STARPU_W));
}

/* C4. Which thread reports is open, and either names its wait and the other's hold. */
static pthread_barrier_t both_hold;

static void *acquire_in_turn(void *order) {
    starpu_data_handle_t *handles = order;
    NAMED(starpu_data_acquire(handles[0], STARPU_RW));
    pthread_barrier_wait(&both_hold);
    NAMED(starpu_data_acquire(handles[1], STARPU_RW));
    return NULL;
}

DEADLOCK(opposite_orders, "starpu_data_acquire") {
    begin("");
    pthread_t other;
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_create(&other, NULL, acquire_in_turn, (starpu_data_handle_t[]){a, b});
    acquire_in_turn((starpu_data_handle_t[]){b, a});
}

/* C5 */
static void *acquire_and_exit(void *unused) {
    NAMED(starpu_data_acquire(a, STARPU_RW));
    return unused;
}

DEADLOCK(hold_of_a_thread_that_has_gone, "no thread is left to release it") {
    begin("");
    pthread_t other;
    pthread_create(&other, NULL, acquire_and_exit, NULL);
    pthread_join(other, NULL);
    NAMED(starpu_data_acquire(a, STARPU_R));
}

DEADLOCK(callback_that_never_releases, "no thread is left to release it") {
    begin("");
    NAMED(starpu_data_acquire_cb(a, STARPU_R, NULL, NULL));
    NAMED(starpu_data_unregister(a));
}

DEADLOCK(tag_that_nobody_notifies, "starpu_tag_wait", "tag 0x2a") {
    begin("");
    NAMED(starpu_tag_declare_deps(1, 1, (starpu_tag_t)42));
    NAMED(starpu_task_insert(&increment, STARPU_RW, a, STARPU_TAG, (starpu_tag_t)1, 0));
    NAMED(starpu_tag_wait(1));
}

DEADLOCK(wait_while_paused, "starpu_resume") {
    begin("");
    NAMED(starpu_pause());
    NAMED(starpu_task_insert(&increment, STARPU_RW, a, 0));
    NAMED(starpu_task_wait_for_all());
}

TEST(shutdown_drops_tasks_that_can_never_run) {
    capture_stderr();
    begin("");
    starpu_tag_declare_deps(1, 1, (starpu_tag_t)42);
    OK(starpu_task_insert(&increment, STARPU_RW, a, STARPU_TAG, (starpu_tag_t)1, 0));
    OK(starpu_task_insert(&increment, STARPU_RW, b, 0));
    starpu_shutdown();
    assert_true(x == 0 && y == 1);
    must_contain(captured(), "dropped", "tag 0x2a");
}

/* C6 */
static void try_to_block(void *results) {
    int *next = results;
    *next++ = starpu_task_wait_for_all();
    *next++ = starpu_data_acquire(b, STARPU_R);
    *next++ = starpu_tag_wait(7);
    *next = starpu_task_insert(&increment, STARPU_RW, b, STARPU_TASK_SYNCHRONOUS, 1, 0);
}

TEST(a_callback_may_not_block) {
    int results[4];
    capture_stderr();
    begin("");
    starpu_create_callback_task(try_to_block, results);
    OK(starpu_task_wait_for_all());
    for (size_t i = 0; i < COUNT(results); i++)
        assert_int_equal(results[i], -EDEADLK);
    end();
    assert_int_equal(y, 0);
    assert_int_equal(occurrences(captured(), "must not block"), 4);
    assert_int_equal(occurrences(captured(), " at hangs.c:"), 4);
}

static void unregister_b(void *buffers[], void *cl_arg) {
    (void)buffers, (void)cl_arg;
    NAMED(starpu_data_unregister(b));
}

static void unregister_in_a_body(void) {
    begin("");
    starpu_task_insert(&(struct starpu_codelet){.cpu_funcs = {unregister_b}}, 0);
    starpu_task_wait_for_all();
}

TEST(a_body_may_not_unregister) {
    must_contain(must_die(unregister_in_a_body), "starpu_data_unregister", "must not block",
                 "use starpu_data_unregister_submit");
}

/* C7 */
DEADLOCK(cycle_of_tasks, "\"increment\"") {
    begin("");
    struct starpu_task *first = task_on(&increment, a), *second = task_on(&increment, b);
    starpu_task_declare_deps(first, 1, second);
    starpu_task_declare_deps(second, 1, first);
    NAMED(starpu_task_submit(first));
    NAMED(starpu_task_submit(second));
}

static void do_nothing(void *arg) {
    (void)arg;
}

DEADLOCK(cycle_of_tags_with_callbacks, "tag 0x2") {
    begin("");
    NAMED(starpu_create_sync_task(1, 1, &(starpu_tag_t){2}, do_nothing, NULL));
    NAMED(starpu_create_sync_task(2, 1, &(starpu_tag_t){1}, do_nothing, NULL));
}

/* C8 */
static void *release_after_the_report(void *unused) {
    await(strstr(captured(), "stall"));
    x = 10;
    starpu_data_release(a);
    return unused;
}

TEST(a_hold_that_another_thread_may_release_is_only_a_stall) {
    capture_stderr();
    begin("STARPU_WATCHDOG_TIMEOUT=50000");
    int acquired_at = __LINE__ + 1;
    OK(starpu_data_acquire(a, STARPU_RW));
    pthread_t other;
    pthread_create(&other, NULL, release_after_the_report, NULL);
    OK(starpu_task_insert(&increment, STARPU_RW, a, 0));
    OK(starpu_task_wait_for_all());
    pthread_join(other, NULL);
    end();
    assert_int_equal(x, 11);
    must_contain(captured(), "starpu_task_wait_for_all", format("hangs.c:%d", acquired_at));
    assert_int_equal(occurrences(captured(), "deadlock"), 0);
}

static void release_slowly(void *buffers[], void *cl_arg) {
    (void)buffers, (void)cl_arg;
    sleep_ms(100);
    starpu_data_release(a);
}

TEST(a_slow_task_may_release_the_hold) {
    capture_stderr();
    begin("");
    OK(starpu_data_acquire(a, STARPU_RW));
    OK(starpu_task_insert(&increment, STARPU_RW, a, 0));
    OK(starpu_task_insert(&(struct starpu_codelet){.cpu_funcs = {release_slowly}}, 0));
    end();
    assert_int_equal(x, 1);
    assert_string_equal(captured(), "");
}

TEST(an_acquire_without_consistency_passes_blocked_tasks) {
    begin("");
    starpu_data_set_sequential_consistency_flag(a, 0);
    starpu_tag_declare_deps(1, 1, (starpu_tag_t)2);
    OK(starpu_task_insert(&increment, STARPU_RW, a, STARPU_TAG, (starpu_tag_t)1, 0));
    OK(starpu_data_acquire(a, STARPU_RW));
    assert_int_equal(starpu_data_acquire_try(a, STARPU_R), -EAGAIN);
    x = 10;
    starpu_data_release(a);
    starpu_tag_notify_from_apps(2);
    end();
    assert_int_equal(x, 11);
}

/* C9 */
TEST(far_more_tasks_than_the_window_behind_a_hold) {
    begin("STARPU_LIMIT_MAX_SUBMITTED_TASKS=16");
    OK(starpu_data_acquire(a, STARPU_R));
    for (int i = 0; i < 3000; i++)
        OK(starpu_task_insert(&increment, STARPU_RW, a, 0));
    assert_int_equal(starpu_task_nsubmitted(), 3000);
    starpu_data_release(a);
    end();
    assert_int_equal(x, 3000);
}

/* C10 */
TEST(a_forked_child_is_refused) {
    capture_stderr();
    begin("");
    pid_t child = fork();
    if (child == 0) {
        if (starpu_task_insert(&increment, STARPU_RW, a, 0) < 0 && starpu_task_wait_for_all() < 0 &&
            starpu_data_acquire(a, STARPU_R) < 0 && starpu_init(NULL) < 0)
            starpu_data_unregister(a);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 1);
    assert_int_equal(occurrences(captured(), "forked"), 5);
    OK(starpu_task_insert(&increment, STARPU_RW, a, 0));
    end();
    assert_int_equal(x, 1);
}

DEADLOCK(a_gap_in_the_workerorder, "workerorder 1 of worker 0") {
    begin("");
    NAMED(starpu_task_insert(&increment, STARPU_RW, a, STARPU_EXECUTE_ON_WORKER, 0,
                             STARPU_WORKER_ORDER, 2, 0));
    NAMED(starpu_task_wait_for_all());
}
