/* Holds among several threads: cycles, exits, and holds that are handed over. */
#include "support/hangs.h"

#include <rigel/ext.h>

static uint32_t values[3];
static rigel_handle handles[3];
static pthread_barrier_t all_hold;
static size_t ring_size;
static atomic_int errors, line_taken, line_sent;
static rigel_event event;

static void register_all(void) {
    for (size_t i = 0; i < COUNT(handles); i++)
        handles[i] = numbers(format("h%zu", i), &values[i], 1);
}

static void *take_own_then_next(void *arg) {
    size_t own = (size_t)((rigel_handle *)arg - handles), next = (own + 1) % ring_size;
    int taken = line_of(rigel_acquire(handles[own], RIGEL_READ_WRITE, NULL));
    pthread_barrier_wait(&all_hold);
    rigel_status status = rigel_acquire(handles[next], RIGEL_READ_WRITE, NULL);
    if (status) {
        must_fail(status, RIGEL_EDEADLOCK, at(taken), "this thread took");
        for (size_t i = 0; i < ring_size; i++)
            must_say(format("rigel_acquire(\"h%zu\")", i));
        assert_int_equal(occurrences(rigel_error_message(), "that thread is in"), ring_size - 1);
        errors++;
    } else {
        must(rigel_release(handles[next]));
    }
    must(rigel_release(handles[own]));
    return NULL;
}

static void run_ring(unsigned size) {
    pthread_t threads[COUNT(handles)];
    start("RIGEL_NCPU=1");
    register_all();
    ring_size = size;
    pthread_barrier_init(&all_hold, NULL, size);
    for (size_t i = 0; i < size; i++)
        threads[i] = spawn(take_own_then_next, &handles[i]);
    for (size_t i = 0; i < size; i++)
        join(threads[i]);
    assert_int_equal(errors, 1);
    must(rigel_shutdown());
}

/* C4 */
TEST(one_of_two_threads_in_opposite_orders_gets_the_error) {
    run_ring(2);
}

/* C4 */
TEST(one_of_three_threads_in_a_ring_gets_the_error) {
    run_ring(3);
}

static void *close_the_cycle(void *arg) {
    await_one_waiter();
    rigel_access access = RIGEL_RW(handles[0]);
    line_sent = line_of(rigel_submit(&add, .data = {access}, .arg = NUMBER(1), .signals = event));
    await(errors); /* alive, so that the verdict is not "nobody is left" */
    return arg;
}

/* C2 */
TEST(another_threads_submit_can_close_a_cycle) {
    start("RIGEL_NCPU=1");
    register_all();
    must(rigel_event_create(&event, "later"));
    int taken = line_of(rigel_acquire(handles[0], RIGEL_READ, NULL));
    pthread_t other = spawn(close_the_cycle, NULL);
    must_deadlock(rigel_wait(event));
    errors++;
    join(other);
    must_say("event \"later\"", at(line_sent), at(taken));
    must(rigel_release(handles[0]));
    must(rigel_wait(event));
    assert_int_equal(value_of(handles[0]), 1);
    must(rigel_shutdown());
}

static void *queue_behind_then_close_the_cycle(void *mode) {
    await_one_waiter();
    must(rigel_submit(&nothing, .data = {{handles[1], *(rigel_mode *)mode}}));
    must(rigel_submit(&add, .data = {RIGEL_RW(handles[1])}, .arg = NUMBER(1)));
    return close_the_cycle(NULL);
}

/* C2 */
DEVICE_TEST(a_failed_acquire_keeps_the_order_of_tasks_queued_behind_it) {
    start_devices(1, "16M", "RIGEL_NCPU=1");
    register_all();
    for (rigel_mode mode = RIGEL_READ; mode <= RIGEL_READ_WRITE; mode++) {
        for (rigel_mode next = RIGEL_READ; next <= RIGEL_READ_WRITE; next += 2) {
            errors = 0;
            must(rigel_event_create(&event, NULL));
            must(rigel_acquire(handles[0], RIGEL_READ, NULL));
            must(rigel_submit(&fill, .data = {RIGEL_W(handles[1])}, .arg = NUMBER(10 * mode + next),
                              .on = RIGEL_ON_GPU, .after = &event, .after_count = 1));
            pthread_t other = spawn(queue_behind_then_close_the_cycle, &next);
            must_deadlock(rigel_acquire(handles[1], mode, NULL));
            errors++;
            join(other);
            must_deadlock(rigel_unregister(handles[1]));
            must_fail(rigel_release(handles[1]), RIGEL_EINVAL, "not held");
            must(rigel_release(handles[0]));
            assert_int_equal(value_of(handles[1]), 10 * mode + next + 1);
        }
    }
    must(rigel_shutdown());
}

static void *read_then_close_the_cycle(void *done) {
    await_one_waiter();
    must(rigel_submit(&copy, .data = {RIGEL_R(handles[1]), RIGEL_W(handles[2])}, .done = done));
    return close_the_cycle(NULL);
}

/* Blocks an acquire of the second handle behind `event`, and has `intruder` close the cycle. */
static void fail_a_write_acquire(void *(*intruder)(void *), void *arg) {
    pthread_t other = spawn(intruder, arg);
    must_deadlock(rigel_acquire(handles[1], RIGEL_WRITE, NULL));
    errors++;
    join(other);
    must(rigel_release(handles[0]));
}

static void block_second_handle(void) {
    register_all();
    must(rigel_event_create(&event, NULL));
    must(rigel_acquire(handles[0], RIGEL_READ, NULL));
    must(rigel_submit(&fill, .data = {RIGEL_W(handles[1])}, .arg = NUMBER(5), .on = RIGEL_ON_GPU,
                      .after = &event, .after_count = 1));
}

/* C2, D7 */
DEVICE_TEST(a_reader_let_in_by_a_failed_acquire_does_not_run_on_discarded_data) {
    rigel_event read;
    start_devices(1, "16M", "RIGEL_NCPU=1");
    block_second_handle();
    must(rigel_discard(handles[1]));
    fail_a_write_acquire(read_then_close_the_cycle, &read);
    must_fail(rigel_wait(read), RIGEL_EINVAL, "the acquire of \"h1\"", "no contents");
    must_fail(rigel_unregister(handles[2]), RIGEL_EINVAL, "no contents");
    must(rigel_submit(&fill, .data = {RIGEL_W(handles[1])}, .arg = NUMBER(6)));
    assert_int_equal(value_of(handles[1]), 6);
    must(rigel_shutdown());
}

static void *cut_then_close_the_cycle(void *piece) {
    await_one_waiter();
    must(rigel_partition(handles[1], piece, &(rigel_grid){.parts = {1}}));
    return close_the_cycle(NULL);
}

/* C2 */
DEVICE_TEST(a_failed_acquire_keeps_a_view_that_was_made_meanwhile) {
    rigel_handle piece;
    start_devices(1, "16M", "RIGEL_NCPU=1");
    block_second_handle();
    fail_a_write_acquire(cut_then_close_the_cycle, &piece);
    must_fail(rigel_submit(&nothing, .data = {RIGEL_W(handles[1]), RIGEL_R(piece)}), RIGEL_EINVAL,
              "overlap");
    assert_int_equal(value_of(piece), 5);
    must(rigel_submit(&add, .data = {RIGEL_RW(handles[1])}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    assert_int_equal(value_of(piece), 6);
    must(rigel_shutdown());
}

static void *hold_and_exit(void *awaits_waiter) {
    line_taken = line_of(rigel_acquire(handles[0], RIGEL_READ_WRITE, NULL));
    if (awaits_waiter)
        await_one_waiter();
    return NULL;
}

/* C5 */
DEVICE_TEST(a_holder_that_exits_fails_those_behind_it) {
    start_devices(1, "16M", "RIGEL_NCPU=0");
    register_all();
    for (int late = 0; late < 2; late++) {
        line_taken = 0;
        pthread_t holder = spawn(hold_and_exit, late ? &late : NULL);
        await(line_taken);
        if (!late)
            join(holder);
        int sent = line_of(rigel_submit(&add, .data = {RIGEL_RW(handles[0])}, .arg = NUMBER(1)));
        must_deadlock(rigel_wait_all());
        must_say(at(sent), "\"h0\"", at(line_taken), "exited without releasing");
        if (late)
            join(holder);
        must(rigel_release(handles[0]));
        assert_int_equal(value_of(handles[0]), late + 1);
    }
    must(rigel_shutdown());
}

/* C5 */
DEVICE_TEST(a_detached_hold_with_nobody_left_is_a_deadlock) {
    skip_if_a_wrapper_has_threads();
    start_devices(1, "16M", "RIGEL_NCPU=1");
    register_all();
    rigel_handle h = handles[0];
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    int taken = line_of(rigel_acquire(h, RIGEL_READ, NULL));
    must(rigel_detach(h));
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_submit(&dawdle, .arg = MILLISECONDS(30), .on = RIGEL_ON_GPU));
    must_deadlock(rigel_unregister(h));
    must_say("a detached read hold", at(taken), "no thread is left to release it");
    must_deadlock(rigel_wait_all());
    must_deadlock(rigel_shutdown());
    must(rigel_release(h));
    must(rigel_unregister(h));
    assert_int_equal(values[0], 2);
    must(rigel_shutdown());
}

static void keep(void *arg, rigel_status status, const rigel_buffer *buffer) {
    (void)arg;
    must(status);
    ++*(uint32_t *)buffer->ptr;
}

/* C5 */
TEST(an_async_acquire_that_is_never_released_is_a_deadlock) {
    start("RIGEL_NCPU=1");
    register_all();
    int taken = line_of(rigel_acquire_async(handles[0], RIGEL_READ_WRITE, keep, NULL));
    must(rigel_wait_all());
    must_deadlock(rigel_unregister(handles[0]));
    must_say("detached", at(taken), "no thread is left");
    must_deadlock(rigel_shutdown());
    must(rigel_release(handles[0]));
    assert_int_equal(value_of(handles[0]), 1);
    must(rigel_shutdown());
}

static void release_slowly(void *arg, rigel_status status, const rigel_buffer *buffer) {
    sleep_ms(100);
    keep(arg, status, buffer);
    must(rigel_release(handles[0]));
}

/* C2, C8 */
TEST(a_wait_for_an_async_acquire_fails_only_behind_an_own_hold) {
    start("RIGEL_NCPU=1");
    register_all();
    int taken = line_of(rigel_acquire(handles[0], RIGEL_READ, NULL));
    int sent = line_of(rigel_acquire_async(handles[0], RIGEL_READ_WRITE, release_slowly, NULL));
    must_deadlock(rigel_wait_all());
    must_say("the acquire of \"h0\"", at(sent), at(taken));
    must(rigel_release(handles[0]));
    must(rigel_wait_all());
    must(rigel_acquire_async(handles[0], RIGEL_READ_WRITE, release_slowly, NULL));
    assert_int_equal(value_of(handles[0]), 2);
    must(rigel_acquire_async(handles[0], RIGEL_READ_WRITE, release_slowly, NULL));
    must(rigel_shutdown());
    assert_int_equal(values[0], 3);
}

static void *release_late(void *milliseconds) {
    await_one_waiter();
    sleep_ms(*(int *)milliseconds);
    values[0] = 9;
    must(rigel_release(handles[0]));
    return NULL;
}

static void *hold_for_long(void *arg) {
    line_taken = line_of(rigel_acquire(handles[0], RIGEL_WRITE, NULL));
    return release_late(arg);
}

/* C8 */
TEST(another_thread_may_hold_for_seconds) {
    start("RIGEL_NCPU=1");
    register_all();
    pthread_t holder = spawn(hold_for_long, &(int){2000});
    await(line_taken);
    must_fail(rigel_release(handles[0]), RIGEL_EINVAL, "must release or detach");
    assert_int_equal(value_of(handles[0]), 9);
    join(holder);
    must(rigel_shutdown());
}

/* C8 */
TEST(a_hold_may_be_handed_to_another_thread) {
    start("RIGEL_NCPU=1");
    register_all();
    must(rigel_acquire(handles[0], RIGEL_WRITE, NULL));
    must(rigel_detach(handles[0]));
    pthread_t heir = spawn(release_late, &(int){200});
    must(rigel_shutdown());
    assert_int_equal(values[0], 9);
    join(heir);
}

static void release_first(void *arg, rigel_status status) {
    (void)arg;
    must(status);
    must(rigel_release(handles[0]));
}

/* C8 */
DEVICE_TEST(a_hold_may_be_handed_to_a_slow_task) {
    start_devices(1, "16M", "RIGEL_NCPU=1");
    register_all();
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        must(rigel_acquire(handles[0], RIGEL_READ_WRITE, NULL));
        must(rigel_detach(handles[0]));
        must(rigel_submit(&dawdle, .arg = MILLISECONDS(150), .on = on, .callback = release_first));
        assert_int_equal(value_of(handles[0]), 0);
    }
    must(rigel_shutdown());
}

static void linger_until_shutdown_waits(void *stage) {
    ++*(atomic_int *)stage;
    await_one_waiter();
    ++*(atomic_int *)stage;
}

static void *unregister_first(void *unused) {
    must(rigel_unregister(handles[0]));
    return unused;
}

TEST(shutdown_waits_for_the_end_of_another_threads_unregister) {
    atomic_int stage = 0;
    rigel_handle piece;
    start("");
    register_all();
    must(rigel_partition(handles[0], &piece, &(rigel_grid){0}));
    must(rigel_set_end_callback(piece, linger_until_shutdown_waits, &stage));
    pthread_t thread = spawn(unregister_first, NULL);
    await(stage == 1);
    must(rigel_shutdown());
    assert_int_equal(stage, 2);
    join(thread);
}

static void *restart(void *unused) {
    must_fail(rigel_shutdown(), RIGEL_ESTATE, "was not ended");
    start("");
    return unused;
}

TEST(a_recording_does_not_outlive_a_shutdown_on_another_thread) {
    start("");
    must(rigel_record_begin());
    must(rigel_submit(&nothing));
    join(spawn(restart, NULL));
    must_fail(rigel_record_end(&(rigel_recording){0}), RIGEL_ESTATE, "shut down");
    must(rigel_shutdown());
}
