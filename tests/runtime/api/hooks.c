/* The hooks of rigel/ext.h that concern order and completion. */
#include "support/hangs.h"

#include <rigel/cuda_body.h>
#include <rigel/ext.h>

#define LOOSE(handle, mode) \
    { handle, (rigel_mode)((mode) | RIGEL_LOOSE) }
#define BYPASS(handle, mode) \
    { handle, (rigel_mode)((mode) | RIGEL_BYPASS) }

static int store_context(const rigel_call *call) {
    *(uint32_t *)call->data[0].ptr += *(const uint32_t *)call->context;
    return 0;
}

/* Contexts past the first 64 share one record of the codelet, so their tasks must carry them. */
TEST(one_body_serves_codelets_with_different_contexts) {
    enum {
        CONTEXTS = 100
    };
    uint32_t amounts[CONTEXTS], values[CONTEXTS] = {0};
    rigel_handle handles[CONTEXTS];
    start("RIGEL_SIM=sm_90");
    for (uint32_t i = 0; i < CONTEXTS; i++) {
        amounts[i] = 1 + i;
        handles[i] = numbers("x", &values[i], 1);
    }
    for (int way = 0; way < 3; way++) { /* submitted, replayed as tasks, replayed as a graph */
        rigel_recording recording;
        if (way)
            must(rigel_record_begin());
        for (size_t i = 0; i < CONTEXTS; i++) {
            rigel_codelet codelet = {
                .cpu = store_context, .context = &amounts[i], .capturable = way == 2};
            must(rigel_submit(&codelet, .data = {RIGEL_RW(handles[i])}));
        }
        if (way) {
            must(rigel_record_end(&recording));
            must(rigel_replay(recording));
        }
    }
    must(rigel_wait_all());
    assert_int_equal(device_facts(0).graph_launches, 1);
    must(rigel_shutdown());
    for (size_t i = 0; i < CONTEXTS; i++)
        assert_int_equal(values[i], 3 * amounts[i]);
}

/* Runs a task on that worker, which has then finished with those that it began before. */
static void run_one_more(int on) {
    rigel_event done;
    must(rigel_submit(&nothing, .on = on, .done = &done));
    must(rigel_wait(done));
}

static atomic_int deferrals;

static int defer_to_argument(const rigel_call *call) {
    rigel_status status = rigel_defer(call, *(const rigel_event *)call->arg);
    deferrals++;
    return (int)status;
}

static int no_error(void) {
    return 0;
}

static const char *error_text(int error) {
    return format("error %d", error);
}

static const rigel_cuda_body defer_cuda = {.size = sizeof defer_cuda,
                                           .body = defer_to_argument,
                                           .take_error = no_error,
                                           .error_text = error_text};
static const rigel_codelet deferring = {
    .name = "deferring", .cpu = defer_to_argument, .cuda = &defer_cuda, .settled = true};

static void defer_and_signal(int on, rigel_status outcome) {
    uint32_t value = 1;
    rigel_handle x = numbers("x", &value, 1);
    rigel_event later, done;
    must(rigel_event_create(&later, "later"));
    must(rigel_submit(&deferring, .data = {RIGEL_RW(x)}, .arg = RIGEL_VALUE(later), .on = on,
                      .done = &done));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(2), .on = on));
    if (!SANITIZED)
        must_fail(rigel_wait_all(), RIGEL_EDEADLOCK, "deferring", "later");
    await(deferrals > 0);
    deferrals = 0;
    run_one_more(RIGEL_ON_CPU);
    assert_int_equal(rigel_try_wait(done), RIGEL_EBUSY);
    assert_int_equal(rigel_try_acquire(x, RIGEL_READ, NULL), RIGEL_EBUSY);
    must(rigel_event_signal(later, outcome));
    assert_int_equal(rigel_wait(done), outcome);
    assert_int_equal(rigel_unregister(x), outcome);
    assert_int_equal(rigel_wait_all(), outcome);
    if (!outcome)
        assert_int_equal(value, 3);
}

DEVICE_TEST(a_deferred_task_ends_with_its_event) {
    start_devices(1, "16M", "RIGEL_NCPU=1");
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        defer_and_signal(on, RIGEL_OK);
        defer_and_signal(on, RIGEL_ETASK);
    }
    must(rigel_shutdown());
}

/* Both copies go through one queue, so the second handle can arrive only by overtaking the first.
 */
TEST(a_suspended_copy_waits_and_then_takes_the_latest_value) {
    uint32_t value = 1, other = 0;
    start("RIGEL_SIM=sm_90");
    rigel_handle x = numbers("x", &value, 1), y = numbers("y", &other, 1);
    rigel_event done, other_done;
    must_fail(rigel_resume_copies(x), RIGEL_EINVAL, "not suspended");
    must(rigel_acquire(x, RIGEL_READ_WRITE, NULL));
    must(rigel_suspend_copies(x));
    must(rigel_suspend_copies(x));
    must(
        rigel_submit(&nothing, .data = {BYPASS(x, RIGEL_READ)}, .on = RIGEL_ON_GPU, .done = &done));
    must(rigel_resume_copies(x));
    must(rigel_submit(&nothing, .data = {RIGEL_R(y)}, .on = RIGEL_ON_GPU, .done = &other_done));
    must(rigel_wait(other_done));
    assert_int_equal(rigel_try_wait(done), RIGEL_EBUSY);
    assert_int_equal(device_facts(0).bytes_in, sizeof other);
    value = 2;
    must(rigel_resume_copies(x));
    must(rigel_wait(done));
    rigel_replica_info replica;
    must(rigel_get_replica(x, 0, &replica));
    assert_int_equal(*(const uint32_t *)replica.buffer.ptr, 2);
    must(rigel_release(x));
    must(rigel_shutdown());
}

DEVICE_TEST(a_wait_for_a_handle_moves_no_data_and_gives_no_contents) {
    uint32_t values[2] = {1, 2};
    start_devices(1, "16M", "");
    rigel_handle x = numbers("x", values, 2), blank = numbers("blank", NULL, 1), halves[2];
    rigel_event done;
    must(rigel_partition(x, halves, &(rigel_grid){.parts = {2}}));
    must(rigel_submit(&add, .data = {RIGEL_RW(halves[1])}, .arg = NUMBER(2), .on = RIGEL_ON_GPU));
    must(rigel_wait_for_handle(x));
    rigel_replica_info replica;
    must(rigel_get_replica(halves[1], 0, &replica));
    assert_true(replica.valid && replica.evictable);
    assert_int_equal(device_facts(0).bytes_out, 0);

    must(rigel_wait_for_handle(blank));
    must_fail(rigel_acquire(blank, RIGEL_READ, NULL), RIGEL_EINVAL, "nothing has written it");

    must(rigel_acquire(halves[0], RIGEL_READ, NULL));
    must_fail(rigel_wait_for_handle(x), RIGEL_EDEADLOCK, "rigel_wait_for_handle", "read hold");
    must(rigel_release(halves[0]));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .done = &done));
    must(rigel_wait(done));
    must(rigel_unregister(x));
    assert_true(values[0] == 2 && values[1] == 5);
    must(rigel_shutdown());
}

static int defer_twice(const rigel_call *call) {
    const rigel_event *events = call->arg;
    must(rigel_defer(call, events[0]));
    must(rigel_defer(call, events[1]));
    deferrals++;
    return 0;
}

TEST(only_the_last_deferral_counts) {
    rigel_event events[2], done;
    start("RIGEL_NCPU=1");
    must(rigel_event_create(&events[0], "first"));
    must(rigel_event_create(&events[1], "last"));
    must(rigel_submit(&(rigel_codelet){.cpu = defer_twice}, .arg = {events, sizeof events},
                      .done = &done));
    await(deferrals);
    must(rigel_event_signal(events[0], RIGEL_OK));
    run_one_more(RIGEL_ON_CPU);
    assert_int_equal(rigel_try_wait(done), RIGEL_EBUSY);
    must(rigel_event_signal(events[1], RIGEL_OK));
    must(rigel_wait(done));
    must(rigel_shutdown());
}

static int fail_when_let(const rigel_call *call) {
    blocker.cpu(call);
    return rigel_fail("too late");
}

/* The device task has released its successors by then, but its event is not complete. */
TEST(a_task_deferred_to_a_device_task_waits_for_its_outcome) {
    uint32_t value = 1;
    struct latch latch = {0};
    start_devices(1, "16M", "RIGEL_NCPU=1");
    rigel_handle x = numbers("x", &value, 1);
    rigel_event slow, done;
    must(rigel_submit(&(rigel_codelet){.cpu = fail_when_let}, .arg = POINTER(&latch),
                      .on = RIGEL_ON_GPU, .done = &slow));
    await(latch.entered);
    run_one_more(RIGEL_ON_GPU);
    must(rigel_submit(&deferring, .data = {RIGEL_RW(x)}, .arg = RIGEL_VALUE(slow),
                      .on = RIGEL_ON_CPU, .done = &done));
    await(deferrals);
    run_one_more(RIGEL_ON_CPU);
    assert_int_equal(rigel_try_wait(done), RIGEL_EBUSY);
    latch.open = true;
    must_fail(rigel_wait(done), RIGEL_ETASK, "too late");
    must_fail(rigel_unregister(x), RIGEL_ETASK, "too late");
    assert_int_equal(rigel_wait_all(), RIGEL_ETASK);
    must(rigel_shutdown());
}

TEST(a_task_deferred_to_its_own_successor_fails_with_the_cycle) {
    uint32_t value = 1;
    start("");
    rigel_handle x = numbers("x", &value, 1);
    rigel_event later;
    must(rigel_event_create(&later, "later"));
    must(rigel_acquire(x, RIGEL_WRITE, NULL));
    must(rigel_submit(&deferring, .data = {RIGEL_RW(x)}, .arg = RIGEL_VALUE(later)));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(2), .signals = later));
    must(rigel_release(x));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "deadlock", "deferring", "add");
    must_fail(rigel_defer(NULL, later), RIGEL_ESTATE, "body");
    assert_int_equal(rigel_unregister(x), RIGEL_ETASK);
    must(rigel_shutdown());
}

/* The reader is submitted first and must run second. */
static void read_before_the_write(rigel_handle x, rigel_handle y, int on) {
    rigel_event written;
    must(rigel_event_create(&written, "written"));
    must(rigel_submit(&copy, .data = {LOOSE(x, RIGEL_READ), RIGEL_W(y)}, .after = &written,
                      .after_count = 1));
    must(rigel_submit(&fill, .data = {LOOSE(x, RIGEL_WRITE)}, .arg = NUMBER(7), .on = on,
                      .signals = written));
    assert_int_equal(value_of(y), 7);
    for (int i = 0; i < 200; i++)
        must(rigel_submit(&add, .data = {LOOSE(x, RIGEL_READ_WRITE)}, .arg = NUMBER(1),
                          .on = i % 3));
    assert_int_equal(value_of(x), 207);
}

DEVICE_TEST(loose_accesses_follow_events_and_exclude_each_others_writes) {
    start_devices(2, "16M", "RIGEL_NCPU=2");
    rigel_handle y = numbers("y", NULL, 100), whole = numbers("whole", NULL, 200), halves[2];
    must(rigel_partition(whole, halves, &(rigel_grid){.parts = {2}}));
    read_before_the_write(numbers("x", NULL, 100), y, RIGEL_ON_GPU);
    read_before_the_write(halves[0], y, RIGEL_ON_CPU);
    read_before_the_write(halves[1], y, RIGEL_ON_GPU);
    assert_int_equal(value_of(whole), 207);
    must_fail(rigel_submit(&nothing, .data = {RIGEL_R(whole), LOOSE(halves[0], RIGEL_READ)}),
              RIGEL_EINVAL, "overlap");

    must(rigel_submit(&copy, .data = {LOOSE(numbers("empty", NULL, 100), RIGEL_READ), RIGEL_W(y)}));
    must_fail(rigel_wait_all(), RIGEL_EINVAL, "\"empty\" has no contents");
    must_fail(rigel_submit(&nothing, .data = {LOOSE(y, 0)}), RIGEL_EINVAL, "not an access mode");
    must(rigel_shutdown());
}

/* Whether the second access waits while a task with the first is running. The other worker takes
 * ready tasks in order, so it would run the second task before one more. */
static bool waits_for(rigel_access first, rigel_access second) {
    struct latch latch = {0};
    rigel_event done;
    must(rigel_submit(&blocker, .data = {first}, .arg = POINTER(&latch)));
    await(latch.entered);
    must(rigel_submit(&nothing, .data = {second}, .done = &done, .priority = 1));
    run_one_more(0);
    bool waits = rigel_try_wait(done) == RIGEL_EBUSY;
    latch.open = true;
    must(rigel_wait_all());
    return waits;
}

TEST(loose_accesses_and_bypasses_wait_for_what_they_must_and_no_more) {
    enum {
        R = RIGEL_READ,
        W = RIGEL_WRITE
    };
    static const struct {
        int first, second;
        bool waits;
    } pairs[] = {
        {W | RIGEL_LOOSE, W | RIGEL_LOOSE, true},
        {W | RIGEL_LOOSE, R | RIGEL_LOOSE, false},
        {R | RIGEL_LOOSE, W | RIGEL_LOOSE, false},
        {W, R | RIGEL_LOOSE, true},
        {R, W | RIGEL_LOOSE, true},
        {W | RIGEL_LOOSE, R, true},
        {R | RIGEL_LOOSE, W, true},
        {W, W | RIGEL_BYPASS, false},
        {W | RIGEL_BYPASS, W, false},
        {W | RIGEL_BYPASS, W | RIGEL_BYPASS, false},
        {W | RIGEL_LOOSE, W | RIGEL_BYPASS, true},
    };
    uint32_t values[COUNT(pairs) + 1] = {0};
    start("RIGEL_NCPU=2");
    for (size_t i = 0; i < COUNT(pairs); i++) {
        rigel_handle x = numbers("x", &values[i], 1);
        if (waits_for((rigel_access){x, (rigel_mode)pairs[i].first},
                      (rigel_access){x, (rigel_mode)pairs[i].second}) != pairs[i].waits)
            fail_msg("pair %zu is ordered wrongly", i);
    }
    rigel_handle piece;
    must(rigel_partition(numbers("whole", &values[COUNT(pairs)], 1), &piece, &(rigel_grid){0}));
    assert_true(waits_for((rigel_access)RIGEL_W(piece), (rigel_access)BYPASS(piece, RIGEL_READ)));
    must(rigel_shutdown());
}

DEVICE_TEST(a_bypass_overtakes_ordinary_accesses) {
    uint32_t value = 1;
    start_devices(1, "16M", "RIGEL_NCPU=1");
    rigel_handle x = numbers("x", &value, 1), y = numbers("y", NULL, 1);
    rigel_event overtaken;
    must(rigel_event_create(&overtaken, NULL));
    must(rigel_submit(&copy, .data = {RIGEL_RW(x), RIGEL_W(y)}, .on = RIGEL_ON_CPU,
                      .after = &overtaken, .after_count = 1));
    must(rigel_submit(&add, .data = {BYPASS(x, RIGEL_READ_WRITE)}, .arg = NUMBER(5),
                      .on = RIGEL_ON_GPU, .signals = overtaken));
    assert_int_equal(value_of(y), 6);

    rigel_handle z = numbers("z", NULL, 1);
    must(rigel_submit(&fill, .data = {BYPASS(z, RIGEL_WRITE)}, .arg = NUMBER(8)));
    must(rigel_wait_all());
    assert_int_equal(value_of(z), 8);
    must(rigel_shutdown());
}

TEST(a_weakened_hold_lets_readers_go_and_keeps_writers_waiting) {
    start("");
    for (int writer_first = 0; writer_first < 2; writer_first++) {
        for (int readers = 0; readers < 3; readers++) {
            uint32_t value = 1;
            rigel_handle x = numbers("x", &value, 1), y = numbers("y", NULL, 1);
            rigel_event added = {0};
            must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(y)}));
            must(rigel_acquire(x, RIGEL_READ_WRITE, NULL));
            for (int i = 0; i < readers; i++)
                must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(y)}));
            value = 5;
            if (!writer_first) {
                must(rigel_weaken(x));
                must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(y)}));
            }
            must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .done = &added));
            must(rigel_weaken(x));
            assert_int_equal(value_of(y), readers || !writer_first ? 5 : 1);
            must_fail(rigel_wait(added), RIGEL_EDEADLOCK, "hold on \"x\"");
            must(rigel_release(x));
            must(rigel_unregister(x));
            assert_int_equal(value, 6);
        }
    }
    must(rigel_shutdown());
}

struct holder {
    rigel_handle handle;
    struct latch reader;
    atomic_bool has_submitted;
};

static void *weaken_and_exit(void *arg) {
    struct holder *holder = arg;
    must(rigel_acquire(holder->handle, RIGEL_READ_WRITE, NULL));
    must(
        rigel_submit(&blocker, .data = {RIGEL_R(holder->handle)}, .arg = POINTER(&holder->reader)));
    holder->has_submitted = true;
    await_one_waiter();
    must(rigel_weaken(holder->handle));
    return NULL;
}

TEST(a_writer_that_gives_up_behind_a_weakened_hold_leaves_the_readers_intact) {
    uint32_t value = 1;
    start("");
    struct holder holder = {.handle = numbers("x", &value, 1)};
    pthread_t thread = spawn(weaken_and_exit, &holder);
    await(holder.has_submitted);
    must_fail(rigel_acquire(holder.handle, RIGEL_WRITE, NULL), RIGEL_EDEADLOCK, "exited");
    join(thread);
    holder.reader.open = true;
    must(rigel_release(holder.handle));
    must(rigel_submit(&add, .data = {RIGEL_RW(holder.handle)}, .arg = NUMBER(1)));
    must(rigel_shutdown());
    assert_int_equal(value, 2);
}

enum {
    NO_KERNEL_IMAGE = 209
};

/* Spoils its data before it finds that a kernel is missing, as a body with two kernels can. */
static int add_unless_on_device_0(const rigel_call *call) {
    rigel_buffer here = call->data[0];
    uint32_t value;
    here.ptr = &value;
    must(rigel_copy(&here, RIGEL_HOST, call->data, call->device));
    value += call->device == 0 ? 1000 : 1;
    must(rigel_copy(call->data, call->device, &here, RIGEL_HOST));
    return call->device == 0 ? NO_KERNEL_IMAGE : 0;
}

/* The C library holds no kernels, so only a probation can tell. */
static rigel_cuda_body bare_body(void) {
    return (rigel_cuda_body){.size = sizeof(rigel_cuda_body),
                             .body = add_unless_on_device_0,
                             .take_error = no_error,
                             .error_text = error_text,
                             .host_function = stderr};
}

DEVICE_TEST(a_task_that_fails_its_probation_runs_elsewhere_on_its_old_data) {
    uint32_t values[20] = {0};
    rigel_cuda_body cuda = bare_body();
    rigel_codelet bare = {
        .name = "bare", .cpu = add_unless_on_device_0, .cuda = &cuda, .settled = true};
    capture_stderr();
    start_devices(2, "16M", "RIGEL_NCPU=0 RIGEL_SCHED=eager");
    for (size_t i = 0; i < COUNT(values); i++) {
        rigel_handle x = numbers("x", &values[i], 1);
        for (int pass = 0; pass < 3; pass++)
            must(rigel_submit(&bare, .data = {RIGEL_RW(x)}));
    }
    must(rigel_wait_all());
    assert_int_equal(tasks_run_on(0), 1);
    must_fail(rigel_submit(&bare, .on = RIGEL_ON_DEVICE(0)), RIGEL_ENOWORKER,
              "no code for this device");
    must(rigel_shutdown());
    for (size_t i = 0; i < COUNT(values); i++)
        assert_int_equal(values[i], 3);
    assert_int_equal(occurrences(captured(), "will run only on"), 1);
}

DEVICE_TEST(a_failed_probation_with_nowhere_else_to_go_fails_the_task) {
    uint32_t value = 0;
    rigel_cuda_body cuda = bare_body();
    rigel_codelet bare = {
        .name = "bare", .cpu = add_unless_on_device_0, .cuda = &cuda, .settled = true};
    start_devices(1, "16M", "RIGEL_NCPU=0");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_submit(&bare, .data = {RIGEL_RW(x)}));
    must_fail(rigel_unregister(x), RIGEL_ENOWORKER, "bare", "no code for this device", "-gencode");
    assert_int_equal(rigel_wait_all(), RIGEL_ENOWORKER);
    must(rigel_shutdown());
}

/* ---- For an interpreter ---------------------------------------------------------------------- */

static atomic_int naps;

static bool give_up_on_the_third_nap(void) {
    must_fail(rigel_wait_all(), RIGEL_ESTATE, "interrupted");
    return ++naps % 3 == 0;
}

TEST(the_nap_hook_ends_waits_and_leaves_the_tasks_alone) {
    struct latch latch = {0};
    uint32_t value = 0;
    rigel_event done;
    start("RIGEL_NCPU=1 RIGEL_WINDOW=4");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_submit(&blocker, .data = {RIGEL_RW(x)}, .arg = POINTER(&latch), .done = &done));
    rigel_set_nap_hook(give_up_on_the_third_nap);
    must_fail(rigel_wait_all(), RIGEL_EBUSY, "the time is up");
    must_fail(rigel_wait(done), RIGEL_EBUSY, "pending");
    must_fail(rigel_acquire(x, RIGEL_READ_WRITE, NULL), RIGEL_EBUSY, "in use");
    assert_int_equal(naps, 9);
    for (int i = 0; i < 20; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    latch.open = true;
    must(rigel_unregister(x));
    assert_int_equal(value, 20);
    must(rigel_shutdown());
}

DEVICE_TEST(making_room_keeps_the_data_and_fails_no_task) {
    enum {
        HANDLES = 8,
        LENGTH = 1 << 16,
        BYTES = LENGTH * sizeof(uint32_t)
    };
    rigel_handle handles[HANDLES];
    start_devices(1, "64M", "RIGEL_NCPU=1");
    for (uint32_t i = 0; i < HANDLES; i++) {
        handles[i] = numbers("x", NULL, LENGTH);
        must(rigel_submit(&fill, .data = {RIGEL_W(handles[i])}, .arg = NUMBER(i),
                          .on = RIGEL_ON_GPU));
    }
    must(rigel_wait_all());
    must(rigel_make_room(0, 3 * (size_t)BYTES));
    assert_int_equal(device_facts(0).memory_used, 5 * (size_t)BYTES);
    must(rigel_make_room(0, SIZE_MAX));
    assert_int_equal(device_facts(0).memory_used, 0);
    for (uint32_t i = 0; i < HANDLES; i++) {
        must(rigel_submit(&add, .data = {RIGEL_RW(handles[i])}, .arg = NUMBER(1),
                          .on = RIGEL_ON_GPU));
        assert_int_equal(value_of(handles[i]), i + 1);
    }
    must_fail(rigel_make_room(RIGEL_HOST, 1), RIGEL_EINVAL, "not a device");
    must(rigel_shutdown());
}
