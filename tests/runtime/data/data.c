/* Handles, holds and the movement of data. */
#include "support/codelets.h"

#include <unistd.h>

DEVICE_TEST(every_layout_survives_a_round_trip_and_keeps_its_gaps) {
    enum {
        NX = 5,
        NY = 4,
        NZ = 3,
        LDY = 7,
        LDZ = 31,
        ROOM = LDZ * NZ
    };
    static const rigel_buffer shapes[] = {
        {NULL, 1, 1, 1, 1, 1, 4},       {NULL, ROOM, 1, 1, ROOM, ROOM, 4},
        {NULL, NX, NY, 1, LDY, LDZ, 4}, {NULL, NX, NY, NZ, LDY, LDZ, 4},
        {NULL, NX, NY, NZ, NX, LDZ, 4}, {NULL, NX, NY, NZ, LDY, (size_t)LDY * NY, 4},
        {NULL, 0, NY, NZ, LDY, LDZ, 4}};
    start_devices(2, "1M", "");
    for (size_t s = 0; s < COUNT(shapes); s++) {
        uint32_t memory[ROOM], expected[ROOM];
        rigel_buffer shape = shapes[s];
        for (uint32_t i = 0; i < ROOM; i++)
            memory[i] = expected[i] = i;
        shape.ptr = expected;
        for (size_t i = 0; i < length_of(&shape); i++)
            *element_of(&shape, i) += 111;

        rigel_handle h;
        must(rigel_register_block(&h, "block", memory, shape.nx, shape.ny, shape.nz, shape.ldy,
                                  shape.ldz, sizeof *memory));
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_DEVICE(0)));
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(10), .on = RIGEL_ON_CPU));
        must(
            rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(50), .on = RIGEL_ON_DEVICE(1)));
        must(
            rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(50), .on = RIGEL_ON_DEVICE(0)));
        must(rigel_unregister(h));
        assert_memory_equal(memory, expected, sizeof memory);
    }
    must(rigel_shutdown());
}

static int note_buffer(const rigel_call *call) {
    *(rigel_buffer *)pointer_in(call) = call->data[0];
    return 0;
}

TEST(cpu_bodies_work_in_the_programs_own_memory) {
    double matrix[6][10];
    rigel_buffer seen;
    rigel_handle h;
    start("");
    must(rigel_register_matrix(&h, NULL, &matrix[1][2], 3, 4, 10, sizeof(double)));
    must(rigel_submit(&(rigel_codelet){.cpu = note_buffer}, .data = {RIGEL_R(h)},
                      .arg = POINTER(&seen)));
    must(rigel_shutdown());
    assert_memory_equal(&seen, (&(rigel_buffer){&matrix[1][2], 3, 4, 1, 10, 40, sizeof(double)}),
                        sizeof seen);
}

DEVICE_TEST(data_moves_only_when_it_must) {
    enum {
        LENGTH = 1000,
        BYTES = LENGTH * sizeof(uint32_t)
    };
    static uint32_t x[LENGTH];
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", x, LENGTH), scratch = numbers("scratch", NULL, LENGTH);
    for (int i = 0; i < 500; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_submit(&copy, .data = {RIGEL_R(h), RIGEL_W(scratch)}, .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    assert_int_equal(device_facts(0).bytes_in, BYTES);
    assert_int_equal(device_facts(0).bytes_out, 0);

    assert_int_equal(value_of(h), 500);
    assert_int_equal(value_of(h), 500);
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_discard(h));
    must(rigel_unregister(h));
    must(rigel_unregister(scratch));
    assert_int_equal(device_facts(0).bytes_in, BYTES);
    assert_int_equal(device_facts(0).bytes_out, BYTES);
    assert_int_equal(device_facts(0).memory_used, 0);
    must(rigel_shutdown());
}

DEVICE_TEST(a_copy_overlaps_a_running_task_exclusively) {
    static uint32_t x[1 << 20];
    rigel_event slow;
    start_devices(1, "64M", "RIGEL_NCPU=1");
    atomic_int *gate = closed_gate();
    rigel_handle h = numbers("x", x, COUNT(x));
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    *gate = 1; /* this first run only loads the kernel */
    must(rigel_submit(&gate_waiter, .arg = POINTER(gate), .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    *gate = 0;
    /* The streams are named, since two codelets that have been brief so far would share one. */
    must(rigel_submit(&gate_waiter, .arg = POINTER(gate), .on = RIGEL_ON_WORKER(1), .done = &slow));
    await(tasks_run_on(0) == 3);

    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_CPU));
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_WORKER(2)));
    assert_int_equal(value_of(h), 3);
    must_fail(rigel_try_wait(slow), RIGEL_EBUSY, "pending");
    *gate = 1;
    must(rigel_shutdown());
    must(rigel_free(gate));
}

DEVICE_TEST(dependent_tasks_are_issued_before_their_predecessor_ends_exclusively) {
    uint32_t x = 0, y = 0;
    rigel_event slow;
    start_devices(1, "1M", "RIGEL_NCPU=1");
    atomic_int *gate = closed_gate();
    rigel_handle hx = numbers("x", &x, 1), hy = numbers("y", &y, 1);
    /* `add` must have no timings: on a busy machine they could make a wait for it count as long. */
    rigel_codelet warm_up = add;
    warm_up.name = "warm up";
    must(rigel_submit(&warm_up, .data = {RIGEL_RW(hx)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_submit(&warm_up, .data = {RIGEL_RW(hy)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    must(rigel_submit(&gate_waiter, .data = {RIGEL_RW(hx)}, .arg = POINTER(gate),
                      .on = RIGEL_ON_WORKER(1), .done = &slow));
    must(rigel_submit(&add, .data = {RIGEL_RW(hx)}, .arg = NUMBER(1), .on = RIGEL_ON_WORKER(1)));
    must(rigel_submit(&add, .data = {RIGEL_RW(hx)}, .arg = NUMBER(1), .on = RIGEL_ON_WORKER(2)));
    must(rigel_submit(&add, .data = {RIGEL_RW(hy)}, .arg = NUMBER(1), .on = RIGEL_ON_WORKER(3),
                      .after = &slow, .after_count = 1));
    await(tasks_run_on(0) == 6);
    must_fail(rigel_try_wait(slow), RIGEL_EBUSY, "pending");
    *gate = 1;
    assert_int_equal(value_of(hy), 2);
    assert_int_equal(value_of(hx), 3);
    must(rigel_shutdown());
    must(rigel_free(gate));
}

DEVICE_TEST(a_settled_body_waits_for_its_predecessor_to_end) {
    uint32_t x = 0;
    rigel_event slow;
    rigel_codelet settled = add;
    settled.settled = true;
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&settled, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_submit(&dawdle, .data = {RIGEL_RW(h)}, .arg = MILLISECONDS(200), .on = RIGEL_ON_GPU,
                      .done = &slow));
    must(rigel_submit(&settled, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    await(tasks_run_on(0) == 3);
    must(rigel_try_wait(slow));
    assert_int_equal(value_of(h), 2);
    must(rigel_shutdown());
}

DEVICE_TEST(shutdown_brings_registered_data_home) {
    void *memory;
    start_devices(1, "16M", "");
    must(rigel_alloc(&memory, 1000 * sizeof(uint32_t)));
    assert_int_equal((uintptr_t)memory % (uintptr_t)sysconf(_SC_PAGESIZE), 0);
    uint32_t *x = memory;
    must(rigel_submit(&fill, .data = {RIGEL_W(numbers("x", x, 1000))}, .arg = NUMBER(4),
                      .on = RIGEL_ON_GPU));
    must_fail(rigel_free(x + 1), RIGEL_EINVAL, "rigel_alloc");
    must_fail(rigel_alloc(&memory, SIZE_MAX), RIGEL_ENOMEM, "out of host memory");
    must(rigel_shutdown());
    assert_int_equal(x[999], 4);
    must(rigel_free(x));
    must_fail(rigel_free(x), RIGEL_EINVAL, "freed already");
}

struct holder {
    rigel_handle handle;
    uint32_t seen;
    bool releases;
};

static void increment_held(void *arg, rigel_status status, const rigel_buffer *buffer) {
    struct holder *holder = arg;
    must(status);
    holder->seen = ++*(uint32_t *)buffer->ptr;
    if (holder->releases)
        must(rigel_release(holder->handle));
}

DEVICE_TEST(acquire_with_a_callback_keeps_its_place_without_cpu_workers) {
    start_devices(1, "1M", "RIGEL_NCPU=0");
    rigel_handle h = numbers("x", NULL, 1);
    struct holder first = {h, 0, true}, second = {h, 0, false};
    must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(10)));
    must(rigel_acquire_async(h, RIGEL_READ_WRITE, increment_held, &first));
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(10)));
    must(rigel_acquire_async(h, RIGEL_READ_WRITE, increment_held, &second));
    must(rigel_wait_all());
    assert_int_equal(first.seen, 11);
    assert_int_equal(second.seen, 22);
    must_fail(rigel_try_acquire(h, RIGEL_READ, NULL), RIGEL_EBUSY, "\"x\" is in use");
    must(rigel_release(h));
    assert_int_equal(value_of(h), 22);
    must(rigel_shutdown());
}

DEVICE_TEST(try_acquire_never_waits_for_a_task) {
    uint32_t x = 0;
    struct latch latch = {0};
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&blocker, .data = {RIGEL_R(h)}, .arg = POINTER(&latch), .on = RIGEL_ON_CPU));
    must_fail(rigel_try_acquire(h, RIGEL_WRITE, NULL), RIGEL_EBUSY, "in use");
    must(rigel_try_acquire(h, RIGEL_READ, NULL));
    must(rigel_release(h));
    latch.open = true;
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(3), .on = RIGEL_ON_GPU));
    await(rigel_try_acquire(h, RIGEL_READ, NULL) == RIGEL_OK);
    assert_int_equal(x, 3);
    must(rigel_release(h));
    must(rigel_shutdown());
}

DEVICE_TEST(deferred_unregister_follows_the_tasks) {
    uint32_t x = 0;
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_acquire(h, RIGEL_READ, NULL));
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(3), .on = RIGEL_ON_GPU));
    must(rigel_unregister_async(h));
    must_fail(rigel_submit(&add, .data = {RIGEL_RW(h)}), RIGEL_EINVAL, "being unregistered");
    must_fail(rigel_unregister(h), RIGEL_EINVAL, "being unregistered");
    must(rigel_release(h));
    must(rigel_wait_all());
    assert_int_equal(x, 3);
    must_fail(rigel_discard(h), RIGEL_EINVAL, "stale");
    must(rigel_shutdown());
}

DEVICE_TEST(poison_spreads_to_readers_and_a_pure_write_heals_it) {
    uint32_t a = 1, b = 1, c = 1;
    start_devices(1, "1M", "");
    rigel_handle ha = numbers("a", &a, 1), hb = numbers("b", &b, 1), hc = numbers("c", &c, 1);
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        must(rigel_submit(&failing, .data = {RIGEL_RW(ha), RIGEL_R(hc)}, .on = on));
        must(rigel_submit(&copy, .data = {RIGEL_R(ha), RIGEL_W(hb)}, .on = on));
        must(rigel_submit(&add, .data = {RIGEL_RW(hc)}, .arg = NUMBER(1), .on = on));
        must_fail(rigel_acquire(hb, RIGEL_READ, NULL), RIGEL_ETASK, "\"failing\"", "data.c:");
        must_fail(rigel_release(hb), RIGEL_EINVAL, "not held");
        must(rigel_submit(&fill, .data = {RIGEL_W(ha)}, .arg = NUMBER(8), .on = on));
        assert_int_equal(value_of(ha), 8);
        must_fail(rigel_wait_all(), RIGEL_ETASK, "2 tasks failed or were skipped");
        must(rigel_wait_all());
    }
    assert_int_equal(value_of(hc), 3);
    must_fail(rigel_unregister(hb), RIGEL_ETASK, "\"failing\"");
    assert_int_equal(b, 1);
    must(rigel_shutdown());
}

/* D7 */
TEST(reading_data_that_was_never_written_is_refused) {
    uint32_t x = 1;
    start("");
    rigel_handle fresh = numbers("fresh", NULL, 4), dropped = numbers("dropped", &x, 1);
    must(rigel_discard(dropped));
    must_fail(rigel_submit(&nothing, .data = {RIGEL_R(fresh)}), RIGEL_EINVAL, "\"fresh\"",
              "without a buffer");
    must_fail(rigel_acquire(fresh, RIGEL_READ_WRITE, NULL), RIGEL_EINVAL, "\"fresh\"");
    must_fail(rigel_submit(&nothing, .data = {RIGEL_W(fresh), RIGEL_RW(dropped)}), RIGEL_EINVAL,
              "data[1]", "\"dropped\"", "discarded");
    must_fail(rigel_submit(&nothing, .data = {RIGEL_R(fresh)}), RIGEL_EINVAL, "\"fresh\"");
    must(rigel_submit(&fill, .data = {RIGEL_W(fresh)}, .arg = NUMBER(2)));
    assert_int_equal(value_of(fresh), 2);
    must(rigel_shutdown());
}

/* D9 */
TEST(impossible_shapes_are_refused) {
    char byte;
    rigel_handle h;
    start("");
    must_fail(rigel_register_vector(&h, "v", &byte, SIZE_MAX / 2, 4), RIGEL_EINVAL, "\"v\"",
              "overflows");
    must_fail(rigel_register_vector(&h, NULL, NULL, (size_t)-1, 1), RIGEL_EINVAL, "overflows");
    must_fail(rigel_register_matrix(&h, NULL, &byte, 1, 1UL << 32, 1UL << 32, 1), RIGEL_EINVAL,
              "overflows");
    must_fail(rigel_register_block(&h, NULL, &byte, 2, 2, 1UL << 62, 2, 4, 1), RIGEL_EINVAL,
              "overflows");
    must_fail(rigel_register_matrix(&h, "m", &byte, 10, 3, 9, 1), RIGEL_EINVAL, "9",
              "is below the length along x (nx), 10");
    must_fail(rigel_register_block(&h, NULL, &byte, 4, 4, 2, 4, 15, 1), RIGEL_EINVAL, "planes");
    must_fail(rigel_register_vector(&h, NULL, &byte, 1, 0), RIGEL_EINVAL, "element size");
    must_fail(rigel_register_vector(NULL, NULL, &byte, 1, 1), RIGEL_EINVAL, "NULL");
    must_fail(rigel_unregister(h), RIGEL_EINVAL, "never registered");
    must(rigel_register_variable(&h, "byte", &byte, 1));
    must_fail(rigel_set_type(h, RIGEL_DOUBLE), RIGEL_EINVAL, "\"byte\"", "multiple");
    must(rigel_shutdown());
}

/* D9 */
TEST(stale_handles_and_double_releases_change_nothing) {
    uint32_t x = 1, y = 2;
    start("");
    rigel_handle stale = numbers("old", &x, 1);
    must(rigel_unregister(stale));
    rigel_handle heir = numbers("new", &y, 1);
    assert_int_equal(heir.index, stale.index);
    must_fail(rigel_submit(&fill, .data = {RIGEL_W(heir), RIGEL_W(stale)}, .arg = NUMBER(9)),
              RIGEL_EINVAL, "data[1]", "stale");
    must_fail(rigel_acquire(stale, RIGEL_READ, NULL), RIGEL_EINVAL, "stale");
    must_fail(rigel_unregister(stale), RIGEL_EINVAL, "stale");
    must(rigel_acquire(heir, RIGEL_READ, NULL));
    must_fail(rigel_release(stale), RIGEL_EINVAL, "stale");
    must(rigel_release(heir));
    must_fail(rigel_release(heir), RIGEL_EINVAL, "\"new\" is not held");
    assert_int_equal(value_of(heir), 2);
    must(rigel_shutdown());

    start("");
    numbers("next run", &x, 1);
    must_fail(rigel_acquire(heir, RIGEL_READ, NULL), RIGEL_EINVAL, "stale");
    must(rigel_shutdown());
}

TEST(unregister_under_a_hold_is_a_deadlock_error) {
    uint32_t x = 0;
    start("");
    rigel_handle h = numbers("v", &x, 1);
    must(rigel_acquire(h, RIGEL_READ, NULL));
    assert_int_equal(rigel_unregister(h), RIGEL_EDEADLOCK);
    const int line = __LINE__;
    assert_string_equal(rigel_error_message(),
                        format("deadlock: rigel_unregister(\"v\") at data.c:%d waits for a read "
                               "hold that this thread took at data.c:%d; release it first",
                               line - 1, line - 2));
    must(rigel_release(h));
    must(rigel_unregister(h));
    must(rigel_shutdown());
}

DEVICE_TEST(events_order_what_data_does_not) {
    uint32_t x = 0, y = 0;
    rigel_event go, later, first;
    start_devices(1, "1M", "");
    rigel_handle hx = numbers("x", &x, 1), hy = numbers("y", &y, 1);
    must(rigel_event_create(&go, "go"));
    must(rigel_event_create(&later, NULL));
    rigel_event both[] = {later, {0}};
    must(rigel_submit(&add, .data = {RIGEL_RW(hx)}, .arg = NUMBER(1), .after = both,
                      .after_count = 2, .done = &first));
    must(rigel_submit(&add, .data = {RIGEL_RW(hy)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU,
                      .after = &go, .after_count = 1, .signals = later));
    sleep_ms(20);
    assert_int_equal(tasks_run_on(-1) + tasks_run_on(0), 0);
    must_fail(rigel_event_signal(later, RIGEL_OK), RIGEL_EINVAL, "a task will signal it");
    must_fail(rigel_event_signal(first, RIGEL_OK), RIGEL_EINVAL, "belongs to task \"add\"");
    must(rigel_event_signal(go, RIGEL_OK));
    must_fail(rigel_event_signal(go, RIGEL_OK), RIGEL_EINVAL, "complete already");
    must(rigel_wait(first));
    assert_int_equal(value_of(hx) + value_of(hy), 2);
    must(rigel_shutdown());
}

TEST(a_failed_event_is_remembered_after_its_slot_is_reused) {
    uint32_t x = 0;
    rigel_event input, good, bad;
    start("RIGEL_WINDOW=4");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_event_create(&input, "input"));
    must(rigel_event_signal(input, RIGEL_ESYSTEM));
    must(rigel_submit(&nothing, .done = &good));
    must(rigel_submit(&failing, .done = &bad));
    for (int i = 0; i < 1000; i++)
        must(rigel_submit(&nothing));
    must(rigel_wait(good));
    must_fail(rigel_wait(bad), RIGEL_ETASK, "\"failing\"");
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .after = &input,
                      .after_count = 1));
    must_fail(rigel_unregister(h), RIGEL_ESYSTEM, "event \"input\"", "was failed at data.c");
    must(rigel_shutdown());
    start("");
    must_fail(rigel_wait(good), RIGEL_EINVAL, "shut down");
    must(rigel_shutdown());
}
