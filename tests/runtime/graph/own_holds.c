/* A thread that waits behind its own hold, and blocking calls where none may block. */
#include "support/hangs.h"

/* C1 */
DEVICE_TEST(unregister_behind_an_own_hold_is_a_deadlock) {
    uint32_t x = 1;
    start_devices(1, "16M", "RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    int taken = line_of(rigel_acquire(h, RIGEL_READ, NULL));
    must_deadlock(rigel_unregister(h));
    must_say("rigel_unregister(\"x\")", "a read hold that this thread took", at(taken),
             "release it first");
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    assert_int_equal(x, 2);
    must(rigel_release(h));
    must(rigel_unregister(h));
    assert_int_equal(x, 3);
    must(rigel_shutdown());
}

/* C1 */
DEVICE_TEST(shutdown_behind_an_own_hold_is_a_deadlock) {
    uint32_t x = 1;
    start_devices(1, "16M", "RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    int taken = line_of(rigel_acquire(h, RIGEL_READ_WRITE, NULL));
    must_deadlock(rigel_shutdown());
    must_say("rigel_shutdown()", "a read-write hold on \"x\"", at(taken));
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_release(h));
    must(rigel_shutdown());
    assert_int_equal(x, 2);
}

/* C2 */
DEVICE_TEST(every_wait_for_a_task_behind_an_own_hold_is_a_deadlock) {
    uint32_t x = 1, y = 0;
    rigel_event done;
    start_devices(1, "16M", "RIGEL_NCPU=0");
    rigel_handle hx = numbers("x", &x, 1), hy = numbers("y", &y, 1);
    int taken = line_of(rigel_acquire(hx, RIGEL_READ_WRITE, NULL));
    int sent = line_of(rigel_submit(&copy, .data = {RIGEL_R(hx), RIGEL_W(hy)}, .done = &done));
    must_deadlock(rigel_wait(done));
    must_say("task \"copy\"", at(sent), "hold on \"x\"", at(taken));
    must_deadlock(rigel_wait_all());
    must_say("task \"copy\"", at(sent), "hold on \"x\"", at(taken));
    must_deadlock(rigel_acquire(hy, RIGEL_READ, NULL));
    must_say("rigel_acquire(\"y\")", at(sent), at(taken));
    must_deadlock(rigel_unregister(hy));
    must_say("rigel_unregister(\"y\")", at(sent), at(taken));
    must_fail(rigel_release(hy), RIGEL_EINVAL, "not held");
    x = 7;
    must(rigel_release(hx));
    must(rigel_wait(done));
    assert_int_equal(value_of(hy), 7);
    must(rigel_shutdown());
}

/* C2 */
DEVICE_TEST(a_long_chain_is_shown_by_its_ends) {
    uint32_t x = 1, y = 0;
    start_devices(1, "16M", "RIGEL_NCPU=1 RIGEL_WINDOW=64");
    rigel_handle hx = numbers("x", &x, 1), hy = numbers("y", &y, 1);
    int taken = line_of(rigel_acquire(hx, RIGEL_WRITE, NULL));
    int first = line_of(rigel_submit(&copy, .data = {RIGEL_R(hx), RIGEL_W(hy)}));
    for (int i = 0; i < 1000; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(hy)}, .arg = NUMBER(1),
                          .on = i % 100 ? RIGEL_ON_GPU : RIGEL_ON_CPU));
    int last = line_of(rigel_submit(&nothing, .data = {RIGEL_R(hy)}));
    must_deadlock(rigel_unregister(hy));
    must_say(at(last), "994 more tasks", at(first), at(taken));
    x = 5;
    must(rigel_release(hx));
    must(rigel_unregister(hy));
    assert_int_equal(y, 1005);
    must(rigel_shutdown());
}

/* C3 */
TEST(a_second_acquire_deadlocks_unless_both_read) {
    uint32_t x = 1;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    for (rigel_mode first = RIGEL_READ; first <= RIGEL_READ_WRITE; first++) {
        for (rigel_mode second = RIGEL_READ; second <= RIGEL_READ_WRITE; second++) {
            int taken = line_of(rigel_acquire(h, first, NULL));
            if (first == RIGEL_READ && second == RIGEL_READ) {
                must(rigel_acquire(h, second, NULL));
                must(rigel_release(h));
            } else {
                must_fail(rigel_try_acquire(h, second, NULL), RIGEL_EBUSY, "\"x\" is in use");
                must_deadlock(rigel_acquire(h, second, NULL));
                must_say("rigel_acquire(\"x\")", "this thread took", at(taken));
            }
            must(rigel_release(h));
            must_fail(rigel_release(h), RIGEL_EINVAL, "not held");
            must(rigel_try_acquire(h, RIGEL_READ_WRITE, NULL));
            must(rigel_release(h));
        }
    }
    must(rigel_shutdown());
}

/* C3 */
TEST(a_second_read_deadlocks_with_a_writer_between) {
    uint32_t x = 1;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    int taken = line_of(rigel_acquire(h, RIGEL_READ, NULL));
    int sent = line_of(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1)));
    must_deadlock(rigel_acquire(h, RIGEL_READ, NULL));
    must_say(at(sent), at(taken));
    must(rigel_release(h));
    assert_int_equal(value_of(h), 2);
    must(rigel_shutdown());
}

/* C8 */
TEST(a_holder_may_wait_for_tasks_that_do_not_conflict) {
    uint32_t x = 4, y = 0;
    start("RIGEL_NCPU=1");
    rigel_handle hx = numbers("x", &x, 1), hy = numbers("y", &y, 1);
    must(rigel_acquire(hx, RIGEL_READ, NULL));
    must(rigel_submit(&dawdle, .data = {RIGEL_R(hx)}, .arg = MILLISECONDS(100)));
    must(rigel_submit(&copy, .data = {RIGEL_R(hx), RIGEL_W(hy)}));
    must(rigel_wait_all());
    assert_int_equal(value_of(hy), 4);
    must(rigel_release(hx));
    must(rigel_shutdown());
}

static rigel_handle target;
static atomic_int refusals;

static void try_to_block(void) {
    must_fail(rigel_wait_all(), RIGEL_ESTATE, "must not block");
    must_fail(rigel_wait((rigel_event){0}), RIGEL_ESTATE, "must not block", ".after");
    must_fail(rigel_acquire(target, RIGEL_READ, NULL), RIGEL_ESTATE, "rigel_acquire_async");
    must_fail(rigel_try_acquire(target, RIGEL_READ, NULL), RIGEL_ESTATE, "must not block");
    must_fail(rigel_unregister(target), RIGEL_ESTATE, "rigel_unregister_async");
    must_fail(rigel_shutdown(), RIGEL_ESTATE, "must not block");
    must_fail(rigel_init(NULL), RIGEL_ESTATE, "must not start");
    refusals++;
}

static int block_in_body(const rigel_call *call) {
    (void)call;
    try_to_block();
    return 0;
}

static void block_in_callback(void *arg, rigel_status status) {
    (void)arg;
    must(status);
    try_to_block();
}

static void block_when_acquired(void *arg, rigel_status status, const rigel_buffer *buffer) {
    (void)buffer;
    block_in_callback(arg, status);
    must(rigel_release(target));
}

/* C6 */
DEVICE_TEST(bodies_and_callbacks_may_not_block) {
    uint32_t x = 1;
    const rigel_codelet blocks = {.name = "blocks", .cpu = block_in_body};
    start_devices(1, "16M", "RIGEL_NCPU=1");
    target = numbers("x", &x, 1);
    must(rigel_submit(&blocks, .on = RIGEL_ON_CPU, .callback = block_in_callback));
    must(rigel_submit(&add, .data = {RIGEL_RW(target)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU,
                      .callback = block_in_callback));
    must(rigel_acquire_async(target, RIGEL_READ, block_when_acquired, NULL));
    must(rigel_wait_all());
    assert_int_equal(refusals, 4);
    assert_int_equal(value_of(target), 2);
    must(rigel_shutdown());
}
