/* Record and replay. */
#include "support/codelets.h"

enum {
    LENGTH = 256
};

static rigel_codelet capturable(rigel_codelet codelet) {
    codelet.capturable = true;
    return codelet;
}

static void submit_add(rigel_codelet codelet, rigel_handle h, uint32_t amount) {
    must(rigel_submit(&codelet, .data = {RIGEL_RW(h)}, .arg = NUMBER(amount)));
}

/* Adds 1, 10 and 100. */
static rigel_recording record_adds(rigel_codelet codelet, rigel_handle h) {
    rigel_recording recording;
    must(rigel_record_begin());
    for (uint32_t amount = 1; amount <= 100; amount *= 10)
        submit_add(codelet, h, amount);
    must(rigel_record_end(&recording));
    return recording;
}

static void replay_times(rigel_recording recording, int times) {
    for (int i = 0; i < times; i++)
        must(rigel_replay(recording));
}

/* On a real GPU a recording's first replay is a trial, and no graph. */
static void expect_graphs(uint64_t captures, uint64_t launches) {
    launches -= on_real_gpu && launches;
    must(rigel_wait_all());
    assert_int_equal(device_facts(0).graph_captures, captures);
    assert_int_equal(device_facts(0).graph_launches, launches);
}

enum {
    VECTORS = 5,
    STEPS = 40
};

/* The same tasks each time, but for the salt of one. The last two handles are the first's pieces.
 */
static void submit_loop_body(const rigel_handle *handles, int changed, uint32_t salt,
                             struct mix *argument) {
    uint64_t seed = 7;
    for (int step = 0; step < STEPS; step++) {
        rigel_codelet codelet = step % 11 == 10 ? mix : capturable(mix);
        struct mix how;
        memset(&how, 0, sizeof how);
        how.salt = step == changed ? salt : 1;
        rigel_task task = {RIGEL_TASK_FIELDS(&codelet), .arg = RIGEL_VALUE(how)};
        task.on =
            step % 13 == 12 ? RIGEL_ON_CPU : RIGEL_ON_DEVICE(step / 20 % rigel_device_count());
        for (size_t i = 0; i < 3; i++) {
            size_t at = i              ? 1 + random_below(&seed, VECTORS - 1)
                        : step % 8 < 5 ? 0
                                       : VECTORS + (size_t)step % 2;
            how.modes[i] = i ? (unsigned char)(1 + random_below(&seed, 3)) : RIGEL_READ_WRITE;
            task.data[i] = (rigel_access){handles[at], how.modes[i]};
        }
        if (step == changed && argument)
            *argument = how;
        must(rigel_submit_at(&task, __FILE__, __LINE__));
    }
}

static void run_loop(uint32_t (*vectors)[LENGTH], bool replays) {
    enum {
        CHANGED = 1
    };
    rigel_handle handles[VECTORS + 2];
    rigel_recording recording = {0};
    struct mix argument;
    memset(vectors, 0, VECTORS * sizeof *vectors);
    for (size_t i = 0; i < VECTORS; i++)
        handles[i] = numbers("vector", vectors[i], LENGTH);
    must(rigel_partition(handles[0], handles + VECTORS, &(rigel_grid){.parts = {2}}));
    if (replays) {
        must(rigel_record_begin());
        submit_loop_body(handles, CHANGED, 0, &argument);
        must(rigel_record_end(&recording));
    }
    for (uint32_t pass = 0; pass < 6; pass++) {
        argument.salt = pass / 2;
        if (replays) {
            must(rigel_set_argument(recording, CHANGED, argument));
            must(rigel_replay(recording));
        } else {
            submit_loop_body(handles, CHANGED, argument.salt, NULL);
        }
    }
    for (size_t i = 0; i < VECTORS; i++)
        must(rigel_unregister(handles[i]));
}

DEVICE_TEST(a_replay_equals_plain_submission) {
    static const char *const caps[] = {"1M", "8K", "3K"};
    static uint32_t plain[VECTORS][LENGTH], replayed[VECTORS][LENGTH];
    for (size_t i = 0; i < COUNT(caps); i++) {
        start_devices(1 + (int)i % 2, caps[i], "");
        run_loop(plain, false);
        run_loop(replayed, true);
        assert_memory_equal(plain, replayed, sizeof plain);
        assert_true(i > 0 || device_facts(0).graph_launches > 0);
        must(rigel_shutdown());
    }
}

DEVICE_TEST(a_graph_is_captured_again_only_for_a_new_argument) {
    static uint32_t x[LENGTH];
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", x, LENGTH);
    rigel_recording recording = record_adds(capturable(add), h);
    assert_int_equal(value_of(h), 0);
    replay_times(recording, 5);
    submit_add(add, h, 1000);
    replay_times(recording, 5);
    expect_graphs(1, 10);
    assert_int_equal(value_of(h), 2110);

    uint32_t amount = 10;
    must(rigel_set_argument(recording, 1, amount));
    replay_times(recording, 1);
    expect_graphs(1, 11);
    for (amount = 20; amount <= 30; amount += 10) {
        must(rigel_set_argument(recording, 1, amount));
        replay_times(recording, 2);
    }
    expect_graphs(3, 15);
    assert_int_equal(value_of(h), 2110 + 111 + 2 * 121 + 2 * 131);
    must(rigel_shutdown());
}

DEVICE_TEST(a_graph_is_captured_again_after_eviction_moved_a_buffer) {
    static uint32_t x[LENGTH];
    start_devices(1, "2K", "");
    rigel_handle h = numbers("x", x, LENGTH), a = numbers("a", NULL, LENGTH),
                 b = numbers("b", NULL, LENGTH);
    rigel_recording recording = record_adds(capturable(add), h);
    replay_times(recording, 2);
    must(rigel_submit(&fill, .data = {RIGEL_W(a)}, .arg = NUMBER(5), .on = RIGEL_ON_GPU));
    expect_graphs(1, 2);
    /* `b` takes the block of `x`, which can then only have that of `a`. */
    must(rigel_submit(&copy, .data = {RIGEL_R(a), RIGEL_W(b)}, .on = RIGEL_ON_GPU));
    must(rigel_unregister(a));
    replay_times(recording, 2);
    expect_graphs(2, 4);
    assert_int_equal(value_of(h), 444);
    assert_int_equal(value_of(b), 5);
    must(rigel_shutdown());
}

DEVICE_TEST(what_cannot_be_a_graph_is_replayed_as_plain_tasks) {
    rigel_codelet settled = capturable(add);
    settled.settled = true;
    const struct {
        rigel_codelet codelet;
        int devices;
        const char *settings;
    } cases[] = {{add, 1, ""},
                 {settled, 1, ""},
                 {capturable(add), 2, ""},
                 {capturable(add), 1, "RIGEL_CHECK=sync"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        uint32_t x = 0;
        start_devices(cases[i].devices, "1M", cases[i].settings);
        replay_times(record_adds(cases[i].codelet, numbers("x", &x, 1)), 3);
        expect_graphs(0, 0);
        must(rigel_shutdown());
        assert_int_equal(x, 333);
    }
}

TEST(a_replay_goes_to_the_cpus_once_its_device_is_lost) {
    uint32_t x = 0;
    start("RIGEL_SIM=sm_90:1M:fault=2");
    rigel_handle h = numbers("x", &x, 1);
    rigel_recording recording = record_adds(capturable(add), h);
    replay_times(recording, 1);
    assert_int_equal(value_of(h), 111);
    must(rigel_submit(&nothing, .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "sim0");
    replay_times(recording, 2);
    expect_graphs(1, 1);
    assert_int_equal(value_of(h), 333);
    must(rigel_shutdown());
}

TEST(a_pending_replay_goes_to_the_cpus_when_its_device_is_lost) {
    uint32_t x = 0;
    start("RIGEL_SIM=sm_90:1M:fault=1");
    rigel_handle h = numbers("x", &x, 1);
    rigel_recording recording = record_adds(capturable(add), h);
    must(rigel_acquire(h, RIGEL_READ_WRITE, NULL));
    replay_times(recording, 2);
    must(rigel_submit(&nothing, .on = RIGEL_ON_GPU));
    await(device_facts(0).lost);
    must(rigel_release(h));
    assert_int_equal(value_of(h), 222);
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "sim0");
    must(rigel_shutdown());
}

TEST(a_graph_goes_to_the_cpus_when_its_device_has_no_room) {
    uint32_t x = 0;
    start("RIGEL_SIM=sm_90:1M:fail=1");
    rigel_handle h = numbers("x", &x, 1);
    replay_times(record_adds(capturable(add), h), 2);
    expect_graphs(1, 1);
    assert_int_equal(value_of(h), 222);
    must(rigel_shutdown());
}

static void count_call(void *arg, rigel_status status) {
    must(status);
    ++*(atomic_int *)arg;
}

DEVICE_TEST(discards_and_callbacks_are_replayed) {
    atomic_int calls = 0;
    rigel_recording recording;
    rigel_codelet filling = capturable(fill), copying = capturable(copy);
    start_devices(1, "1M", "");
    rigel_handle temporary = numbers("temporary", NULL, LENGTH), out = numbers("out", NULL, LENGTH);
    must(rigel_record_begin());
    must(rigel_discard(out));
    must(rigel_submit(&filling, .data = {RIGEL_W(temporary)}, .arg = NUMBER(1)));
    must(rigel_submit(&copying, .data = {RIGEL_R(temporary), RIGEL_W(out)}));
    must(rigel_discard(temporary));
    must(rigel_submit(&add, .data = {RIGEL_RW(out)}, .arg = NUMBER(100), .on = RIGEL_ON_GPU,
                      .callback = count_call, .callback_arg = &calls));
    must(rigel_record_end(&recording));
    for (uint32_t value = 1; value <= 4; value++) {
        must(rigel_set_argument(recording, 0, value));
        must(rigel_replay(recording));
    }
    expect_graphs(4 - on_real_gpu, 4);
    assert_int_equal(calls, 4);
    assert_int_equal(device_facts(0).bytes_in + device_facts(0).bytes_out, 0);
    assert_int_equal(value_of(out), 104);
    must_fail(rigel_acquire(temporary, RIGEL_READ, NULL), RIGEL_EINVAL, "\"temporary\"");
    must(rigel_shutdown());
}

TEST(a_recording_leaves_out_hints_and_does_not_number_discards) {
    static uint32_t x[LENGTH];
    rigel_recording recording;
    uint32_t amount = 20;
    start("RIGEL_SIM=sm_90");
    rigel_handle h = numbers("x", x, LENGTH);
    must(rigel_record_begin());
    must(rigel_prefetch(h, 0));
    must(rigel_discard(h));
    must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(1), .on = RIGEL_ON_CPU));
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(2), .on = RIGEL_ON_CPU));
    must(rigel_record_end(&recording));
    must(rigel_set_argument(recording, 1, amount));
    must(rigel_replay(recording));
    assert_int_equal(value_of(h), 21);
    assert_true(tasks_run_on(0) == 0 && device_facts(0).bytes_in == 0);
    must(rigel_shutdown());
}

DEVICE_TEST(a_graph_does_not_fetch_what_it_writes_before_it_reads) {
    static uint32_t x[LENGTH];
    const rigel_codelet filling = capturable(fill);
    rigel_recording recording;
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", x, LENGTH);
    must(rigel_record_begin());
    must(rigel_submit(&filling, .data = {RIGEL_W(h)}, .arg = NUMBER(1)));
    submit_add(capturable(add), h, 2);
    must(rigel_record_end(&recording));
    replay_times(recording, 2);
    expect_graphs(1, 2);
    assert_int_equal(device_facts(0).bytes_in, 0);
    assert_int_equal(value_of(h), 3);
    must(rigel_shutdown());
}

static void count_callback(void *count, rigel_status status) {
    must(status);
    ++*(atomic_int *)count;
}

TEST(tasks_with_a_callback_or_tied_to_a_worker_are_in_no_graph) {
    const rigel_codelet codelet = capturable(nothing);
    atomic_int callbacks = 0;
    rigel_recording recording;
    rigel_worker_info second_stream;
    start("RIGEL_NCPU=0 RIGEL_SIM=sm_90 RIGEL_CUDA_STREAMS=2");
    must(rigel_record_begin());
    for (int i = 0; i < 2; i++)
        must(rigel_submit(&codelet, .on = RIGEL_ON_WORKER(1)));
    for (int i = 0; i < 2; i++)
        must(rigel_submit(&codelet, .callback = count_callback, .callback_arg = &callbacks));
    must(rigel_record_end(&recording));
    replay_times(recording, 1);
    expect_graphs(0, 0);
    must(rigel_get_worker(1, &second_stream));
    assert_true(second_stream.tasks >= 2 && callbacks == 2);
    must(rigel_shutdown());
}

TEST(a_graph_takes_at_most_half_of_its_devices_memory) {
    static uint32_t x[4][LENGTH];
    rigel_recording recording;
    start(format("RIGEL_SIM=sm_90:%zuK", sizeof x >> 10));
    must(rigel_record_begin());
    for (size_t i = 0; i < COUNT(x); i++)
        submit_add(capturable(add), numbers("x", x[i], LENGTH), 1);
    must(rigel_record_end(&recording));
    replay_times(recording, 1);
    expect_graphs(2, 2);
    must(rigel_shutdown());
}

static struct latch latch;
static int order[8], order_count;

static int note_order(const rigel_call *call) {
    order[order_count++] = *(const int *)call->arg;
    return 0;
}

static void submit_ranked(int priority, int on) {
    must(rigel_submit((&(rigel_codelet){.cpu = note_order, .capturable = true}),
                      .arg = RIGEL_VALUE(priority), .priority = priority, .on = on));
}

/* Known to be slow, so that a stream takes only two at a time. */
static int obstruct(const rigel_call *call) {
    (void)call;
    await(latch.open);
    sleep_ms(3);
    return 0;
}

/* Leaves the one worker of that kind with no room for another task until the latch opens. */
static void fill_worker(int on) {
    int device = on == RIGEL_ON_GPU ? 0 : -1;
    for (int pass = 0; pass < 3; pass++) {
        must(rigel_wait_all());
        uint64_t started = tasks_run_on(device) + (device < 0 ? 1 : 2);
        latch.open = pass < 2;
        for (int i = 0; i < 2; i++)
            must(rigel_submit(&(rigel_codelet){.cpu = obstruct}, .on = on));
        await(tasks_run_on(device) >= started);
    }
}

TEST(replayed_tasks_keep_their_priorities_and_a_graph_has_the_highest) {
    static const int wanted[][4] = {{3, 2, 1, 1}, {1, 3, 1, 2}};
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90 RIGEL_CUDA_STREAMS=1");
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        rigel_recording recording;
        must(rigel_record_begin());
        for (int i = 0; i < 3; i++)
            submit_ranked(i == 1 ? 3 : 1, on);
        must(rigel_record_end(&recording));
        order_count = 0;
        fill_worker(on);
        submit_ranked(2, on);
        must(rigel_replay(recording));
        latch.open = true;
        must(rigel_wait_all());
        assert_memory_equal(order, wanted[on - RIGEL_ON_CPU], sizeof *wanted);
    }
    must(rigel_shutdown());
}

DEVICE_TEST(a_recording_may_be_freed_while_its_replays_are_pending) {
    uint32_t x = 0;
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", &x, 1);
    rigel_recording graph = record_adds(capturable(add), h), plain = record_adds(add, h);
    must(rigel_acquire(h, RIGEL_READ_WRITE, NULL));
    replay_times(graph, 10);
    replay_times(plain, 10);
    must(rigel_recording_free(graph));
    must(rigel_recording_free(plain));
    must(rigel_release(h));
    expect_graphs(1, 10);
    assert_int_equal(value_of(h), 2220);
    must_fail(rigel_replay(graph), RIGEL_EINVAL, "freed");
    must_fail(rigel_recording_free(graph), RIGEL_EINVAL, "freed");
    must(rigel_shutdown());
}

DEVICE_TEST(a_failing_member_is_named_and_poisons_what_the_graph_writes) {
    uint32_t x = 0, y = 0;
    rigel_recording recording;
    rigel_codelet bad = capturable(failing);
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", &x, 1), other = numbers("y", &y, 1);
    must(rigel_record_begin());
    submit_add(capturable(add), h, 1);
    int line = __LINE__ + 1;
    must(rigel_submit(&bad, .data = {RIGEL_R(other)}));
    must(rigel_record_end(&recording));
    for (int i = 0; i < 2; i++) {
        must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(0)));
        must(rigel_replay(recording));
        must_fail(rigel_wait_all(), RIGEL_ETASK, "\"failing\"", format("replay.c:%d", line),
                  "returned 7");
        must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_ETASK, "\"failing\"");
    }
    replay_times(record_adds(capturable(add), other), 1);
    assert_int_equal(value_of(other), 111);
    must_fail(rigel_unregister(h), RIGEL_ETASK, "\"failing\"");
    must(rigel_shutdown());
}

DEVICE_TEST(a_replay_with_a_stale_handle_submits_nothing) {
    uint32_t x = 0, y = 0;
    rigel_recording recording;
    start_devices(1, "1M", "");
    rigel_handle kept = numbers("kept", &x, 1), gone = numbers("gone", &y, 1);
    must(rigel_record_begin());
    submit_add(add, kept, 1);
    submit_add(capturable(add), gone, 1);
    submit_add(capturable(add), gone, 1);
    must(rigel_record_end(&recording));
    must(rigel_unregister(gone));
    rigel_handle heir = numbers("heir", &y, 1);
    must_fail(rigel_replay(recording), RIGEL_EINVAL, "recorded at", "replay.c");
    assert_int_equal(value_of(kept) + value_of(heir), 0);
    must(rigel_shutdown());
}

TEST(a_graph_accepts_no_access_that_a_task_may_not_have) {
    uint32_t x = 0;
    rigel_recording recording;
    rigel_codelet codelet = capturable(nothing);
    start("RIGEL_SIM=sm_90:1M");
    rigel_handle h = numbers("x", &x, 1), unwritten = numbers("unwritten", NULL, 1);
    must_fail(rigel_replay(record_adds(capturable(add), unwritten)), RIGEL_EINVAL, "\"unwritten\"");
    must(rigel_record_begin());
    must(rigel_submit(&codelet, .data = {RIGEL_RW(h)}));
    must(rigel_submit(&codelet, .data = {{h, (rigel_mode)0}}));
    must(rigel_record_end(&recording));
    must_fail(rigel_replay(recording), RIGEL_EINVAL, "mode");
    must(rigel_shutdown());
}

TEST(a_replay_can_be_recorded) {
    uint32_t x = 0;
    rigel_recording outer;
    start("RIGEL_SIM=sm_90:1M");
    rigel_handle h = numbers("x", &x, 1);
    rigel_recording inner = record_adds(capturable(add), h);
    must(rigel_record_begin());
    replay_times(inner, 2);
    must(rigel_record_end(&outer));
    must(rigel_recording_free(inner));
    replay_times(outer, 2);
    expect_graphs(1, 2);
    assert_int_equal(value_of(h), 444);

    must(rigel_record_begin());
    must_fail(rigel_replay(inner), RIGEL_EINVAL, "freed");
    must_fail(rigel_record_end(&outer), RIGEL_EINVAL, "refused", "freed");
    must(rigel_shutdown());
}

TEST(misuse_of_recordings_is_refused) {
    uint32_t x = 0;
    uint64_t wide = 0;
    rigel_event done;
    rigel_recording recording;
    start("");
    rigel_handle h = numbers("x", &x, 1);
    must_fail(rigel_record_end(&recording), RIGEL_ESTATE, "not recording");
    must_fail(rigel_replay((rigel_recording){0}), RIGEL_EINVAL, "never made");

    must(rigel_record_begin());
    submit_add(add, h, 1);
    must_fail(rigel_record_begin(), RIGEL_ESTATE, "is recording");
    must_fail(rigel_wait_all(), RIGEL_ESTATE, "is recording");
    must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_ESTATE, "is recording");
    must_fail(rigel_unregister(h), RIGEL_ESTATE, "is recording");
    must_fail(rigel_unregister_async(h), RIGEL_ESTATE, "is recording");
    must_fail(rigel_shutdown(), RIGEL_ESTATE, "is recording");
    must_fail(rigel_submit(&nothing, .done = &done), RIGEL_EINVAL, "events");
    must_fail(rigel_record_end(&recording), RIGEL_EINVAL, "refused", "events");

    must(rigel_record_begin());
    must_fail(rigel_discard((rigel_handle){0}), RIGEL_EINVAL, "rigel_discard");
    must_fail(rigel_record_end(&recording), RIGEL_EINVAL, "refused");

    recording = record_adds(add, h);
    must_fail(rigel_set_argument(recording, 3, x), RIGEL_EINVAL, "no task 3");
    must_fail(rigel_set_argument(recording, 0, wide), RIGEL_EINVAL, "4 bytes", "has 8");
    replay_times(recording, 1);
    must(rigel_shutdown());
    assert_int_equal(x, 111);

    start("");
    must_fail(rigel_replay(recording), RIGEL_EINVAL, "freed");
    must(rigel_shutdown());
}

static void submit_web(const rigel_handle *handles, size_t count) {
    const rigel_codelet codelet = capturable(mix);
    uint64_t seed = 11;
    for (uint32_t step = 0; step < 400; step++) {
        struct mix how;
        memset(&how, 0, sizeof how);
        how.salt = step;
        rigel_task task = {RIGEL_TASK_FIELDS(&codelet), .arg = RIGEL_VALUE(how),
                           .on = RIGEL_ON_GPU};
        for (size_t i = 0; i < 3; i++) {
            how.modes[i] = i ? RIGEL_READ : RIGEL_READ_WRITE;
            task.data[i] = (rigel_access){handles[random_below(&seed, count)], how.modes[i]};
        }
        must(rigel_submit_at(&task, __FILE__, __LINE__));
    }
}

/* The vectors differ in length, so a branch that started too early would overtake another. */
DEVICE_TEST(a_graph_with_many_branches_keeps_every_dependency) {
    enum {
        COUNT = 24
    };
    static uint32_t vectors[2][COUNT][LENGTH];
    start_devices(1, "16M", "");
    for (int replays = 0; replays < 2; replays++) {
        rigel_handle handles[COUNT];
        rigel_recording recording;
        for (size_t i = 0; i < COUNT; i++)
            handles[i] = numbers("vector", vectors[replays][i], i % 3 ? 2 : LENGTH);
        if (replays)
            must(rigel_record_begin());
        for (int pass = 0; pass < (replays ? 1 : 3); pass++)
            submit_web(handles, COUNT);
        if (replays) {
            must(rigel_record_end(&recording));
            replay_times(recording, 3);
        }
        for (size_t i = 0; i < COUNT; i++)
            must(rigel_unregister(handles[i]));
    }
    assert_memory_equal(vectors[0], vectors[1], sizeof vectors[0]);
    expect_graphs(1, 3);
    must(rigel_shutdown());
}
