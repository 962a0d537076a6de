/* Described launches on the mock driver: which calls they take, and what becomes of a refusal. */
#include "mock_program.h"

#include <rigel/cuda_body.h>

enum {
    WARM_UP = 8,
    BURST = 1000,
    HANDLES = 3
};

/* What a task asks of its body. A zeroed one is a good launch of `steps[0]`. */
struct order {
    uint32_t salt;
    int kernel;
    unsigned more_threads, more_blocks, more_rows, shared_bytes;
    int more_arguments;
    size_t more_bytes; /* in the second argument */
    bool ignores_result, sets_limit;
};

static uint32_t advanced(uint32_t value, uint32_t salt, int kernel) {
    return (value ^ value >> 7) * (kernel ? 5U : 3U) + salt;
}

static void advance_first(void **arguments) {
    uint32_t *value = *(uint32_t **)arguments[0];
    *value = advanced(*value, *(uint32_t *)arguments[1], 0);
}

static void advance_second(void **arguments) {
    uint32_t *value = *(uint32_t **)arguments[0];
    *value = advanced(*value, *(uint32_t *)arguments[1], 1);
}

static struct mock_kernel steps[] = {{advance_first, {8, 4}, 64, 100, 0},
                                     {advance_second, {8, 4}, 64, 100, 0},
                                     {advance_second, {8, 4}, 64, 100, 2}};

static int describe(const rigel_call *call) {
    const struct order *order = call->arg;
    if (order->sets_limit)
        steps[order->kernel].shared_limit = (int)order->shared_bytes;
    const rigel_value arguments[] = {RIGEL_VALUE(call->data[0].ptr),
                                     {&order->salt, sizeof order->salt + order->more_bytes},
                                     RIGEL_VALUE(order->kernel)};
    int result = rigel_describe_launch(
        &(rigel_launch_description){sizeof(rigel_launch_description),
                                    &steps[order->kernel],
                                    {2 + order->more_blocks, 1 + order->more_rows, 1},
                                    {32 + order->more_threads, 1, 1},
                                    order->shared_bytes,
                                    arguments,
                                    (size_t)(2 + order->more_arguments),
                                    false});
    return order->ignores_result ? 0 : result;
}

static void increment(void *value) {
    ++*(uint32_t *)value;
}

static int launch_increment(const rigel_call *call) {
    mock->launch(call->stream, increment, call->data[0].ptr);
    return 0;
}

static int find_kernel(const void *kernel, void **function) {
    *function = (void *)kernel;
    return 0;
}

static rigel_cuda_body described_cuda, ordinary_cuda;
static const rigel_codelet described = {
    .name = "described", .cuda = &described_cuda, .capturable = true};
static const rigel_codelet ordinary = {
    .name = "ordinary", .cuda = &ordinary_cuda, .capturable = true};

static uint32_t values[HANDLES], expected[HANDLES];
static rigel_handle handles[HANDLES];

static void send(int handle, struct order order) {
    must(rigel_submit(&described, .data = {RIGEL_RW(handles[handle])}, .arg = RIGEL_VALUE(order)));
    expected[handle] = advanced(expected[handle], order.salt, order.kernel);
}

static void send_ordinary(int handle) {
    must(rigel_submit(&ordinary, .data = {RIGEL_RW(handles[handle])}));
    expected[handle]++;
}

/* Afterwards both codelets are known to be brief. */
static void begin(const char *assignments) {
    use_mock(format("MOCK_CUDA_BRIEF=1 %s", assignments));
    described_cuda = ordinary_cuda = *twice.cuda;
    described_cuda.body = describe;
    described_cuda.find_kernel = find_kernel;
    ordinary_cuda.body = launch_increment;
    must(rigel_init(NULL));
    for (int i = 0; i < HANDLES; i++) {
        values[i] = expected[i] = 1;
        must(rigel_register_variable(&handles[i], format("h%d", i), &values[i], sizeof *values));
    }
    for (int i = 0; i < WARM_UP; i++) {
        send(i % HANDLES, (struct order){.kernel = i % 3});
        send_ordinary(i % HANDLES);
        must(rigel_wait_all());
    }
}

static void end(void) {
    for (int i = 0; i < HANDLES; i++) {
        must(rigel_unregister(handles[i]));
        assert_int_equal(values[i], expected[i]);
    }
    must(rigel_shutdown());
    assert_int_equal(mock->sweep_up(), 0);
}

/* Tasks on the first handle wait between these two, and so become a backlog. */
static void hold(void) {
    must(rigel_acquire(handles[0], RIGEL_READ, NULL));
}

static rigel_status let_go(void) {
    must(rigel_release(handles[0]));
    return rigel_wait_all();
}

static rigel_status send_burst(void) {
    hold();
    for (uint32_t i = 0; i < BURST; i++)
        send(0, (struct order){
                    .salt = i, .kernel = i % 3 == 0, .more_threads = i % 5, .more_blocks = i % 7});
    return let_go();
}

TEST(a_backlog_on_the_mock_gpu_is_launched_as_rewritten_chains) {
    begin("");
    for (int round = 0; round < 3; round++)
        must(send_burst());
    int launches = mock->calls("cuLaunchKernel"), chains = mock->calls("cuGraphLaunch");
    must(send_burst());
    assert_in_range(mock->calls("cuLaunchKernel") - launches, 0, BURST / 4);
    assert_in_range(mock->calls("cuGraphLaunch") - chains, BURST / 32, BURST / 4);
    assert_true(mock->calls("cuGraphExecKernelNodeSetParams") > BURST);
    assert_int_equal(mock->calls("cuStreamBeginCapture"), 0);
    end();
}

static int launch_calls(void) {
    return mock->calls("cuLaunchKernel") + mock->calls("cuGraphLaunch") +
           mock->calls("cuMemcpyAsync");
}

/* The few that are timed take more. */
TEST(a_lone_described_launch_with_its_result_is_one_call_of_the_mock) {
    begin("");
    int calls = 0;
    for (uint32_t i = 0; i < BURST; i++) {
        calls = i == BURST / 2 ? launch_calls() : calls;
        send(0, (struct order){.salt = i});
        hold();
        assert_int_equal(values[0], expected[0]);
        must(rigel_release(handles[0]));
    }
    assert_in_range(launch_calls() - calls, BURST / 2, BURST / 2 + 10);
    end();
}

TEST(described_launches_work_if_the_mock_driver_cannot_compile) {
    begin("MOCK_CUDA_FAIL=cuModuleLoadData:1:221");
    must(send_burst());
    assert_true(mock->calls("cuGraphLaunch") > 0);
    end();
}

TEST(a_chain_that_holds_the_same_launches_is_not_rewritten_on_the_mock) {
    begin("");
    hold();
    for (int i = 0; i < 2 * BURST; i++)
        send(0, (struct order){.salt = 7});
    must(let_go());
    assert_true(mock->calls("cuGraphLaunch") > 0);
    assert_int_equal(mock->calls("cuGraphExecKernelNodeSetParams"), 0);
    end();
}

TEST(described_and_ordinary_bodies_keep_their_order_on_the_mock) {
    uint64_t seed = 1;
    begin("");
    hold();
    for (uint32_t i = 0; i < 5 * BURST; i++) {
        int handle = random_below(&seed, 8) ? 0 : (int)random_below(&seed, HANDLES);
        if (random_below(&seed, 20) == 0)
            send_ordinary(handle);
        else
            send(handle, (struct order){.salt = i, .kernel = (int)random_below(&seed, 2)});
    }
    must(let_go());
    assert_true(mock->calls("cuGraphLaunch") > 0);
    end();
}

/* The bad task has a handle of its own, and is released in the middle of the others. */
static void refuse_in_a_chain(struct order bad, const char *words) {
    rigel_event before, done;
    hold();
    for (uint32_t i = 0; i < 100; i++) {
        struct order good = {.salt = i};
        must(rigel_submit(&described, .data = {RIGEL_RW(handles[0])}, .arg = RIGEL_VALUE(good),
                          .done = &before));
        expected[0] = advanced(expected[0], i, 0);
        if (i == 50)
            must(rigel_submit(&described, .data = {RIGEL_RW(handles[1]), RIGEL_R(handles[0])},
                              .arg = RIGEL_VALUE(bad), .done = &done));
    }
    must_fail(let_go(), RIGEL_ELAUNCH, "\"described\"", "refused on cuda0", words);
    must_fail(rigel_wait(done), RIGEL_ELAUNCH, words);
    must(rigel_wait(before));
    must_fail(rigel_acquire(handles[1], RIGEL_READ, NULL), RIGEL_ELAUNCH, words);
    must(rigel_acquire(handles[1], RIGEL_WRITE, NULL));
    values[1] = expected[1];
    must(rigel_release(handles[1]));
    assert_false(device_facts(0).lost);
}

TEST(a_refusal_in_a_chain_on_the_mock_gpu_fails_its_own_task_alone) {
    begin("");
    must(send_burst());
    refuse_in_a_chain((struct order){.more_threads = 33}, "CUDA error 701");
    refuse_in_a_chain((struct order){.more_threads = 33, .ignores_result = true},
                      "largest block is");
    refuse_in_a_chain((struct order){.more_blocks = -2U}, "CUDA error 1,");
    refuse_in_a_chain((struct order){.more_rows = 65535}, "CUDA error 1,");
    refuse_in_a_chain((struct order){.shared_bytes = 101}, "CUDA error 1,");
    refuse_in_a_chain((struct order){.kernel = 2, .more_blocks = 1}, "CUDA error 912");
    refuse_in_a_chain((struct order){.more_arguments = 1}, "fewer parameters than the 3");
    refuse_in_a_chain((struct order){.more_arguments = -1}, "more parameters than the 1");
    refuse_in_a_chain((struct order){.more_bytes = 4}, "argument 2 of rigel_launch has 8 bytes");
    send(1, (struct order){.kernel = 1, .shared_bytes = 80});
    must(rigel_wait_all());
    steps[1].shared_limit = 60;
    refuse_in_a_chain((struct order){.kernel = 1, .shared_bytes = 80}, "CUDA error 1,");
    end();
}

TEST(each_body_may_set_its_kernels_limit_of_shared_memory_on_the_mock) {
    begin("");
    hold();
    for (uint32_t i = 0; i < BURST; i++)
        send(0, (struct order){.salt = i, .shared_bytes = i % 3 * 40, .sets_limit = true});
    must(let_go());
    end();
}

TEST(chains_that_the_mock_driver_refuses_are_launched_kernel_by_kernel) {
    static const char *const calls[] = {"cuGraphCreate", "cuGraphAddKernelNode",
                                        "cuGraphInstantiateWithFlags",
                                        "cuGraphExecKernelNodeSetParams"};
    for (size_t i = 0; i < 2 * COUNT(calls); i++) {
        begin(format("MOCK_CUDA_FAIL=%s:2:2 MOCK_CUDA_FOR=%s", calls[i / 2],
                     i % 2 ? "ever" : "once"));
        for (int round = 0; round < 2; round++)
            must(send_burst());
        assert_true(mock->calls(calls[i / 2]) >= 2);
        end();
    }
}

TEST(a_chain_that_the_mock_driver_cannot_launch_loses_the_device) {
    begin("MOCK_CUDA_FAIL=cuGraphLaunch:3:2");
    capture_stderr();
    must_fail(send_burst(), RIGEL_EDEVICE, "cannot launch a kernel that was queued");
    must_fail(rigel_acquire(handles[0], RIGEL_READ, NULL), RIGEL_EDEVICE, "is lost");
    rigel_shutdown();
}

TEST(a_mock_driver_that_cannot_tell_parameters_still_chains) {
    begin("MOCK_CUDA_MISSING=cuFuncGetParamInfo");
    must(send_burst());
    assert_true(mock->calls("cuGraphLaunch") > 0);
    end();
}

TEST(only_a_described_body_may_describe_a_launch) {
    begin("");
    rigel_cuda_body cuda = described_cuda;
    cuda.find_kernel = NULL;
    must(rigel_submit(&(rigel_codelet){.cuda = &cuda}, .data = {RIGEL_R(handles[0])},
                      .arg = RIGEL_VALUE((struct order){0})));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "only for a body of RIGEL_CUDA_DESCRIBED_BODY");
    assert_int_not_equal(rigel_describe_launch(NULL), 0);
    end();
}

static void replay_five_times(bool is_mixed) {
    rigel_recording recording;
    must(rigel_record_begin());
    uint32_t before = expected[0];
    send(0, (struct order){.salt = 1});
    if (is_mixed)
        send_ordinary(0);
    send(0, (struct order){.salt = 2, .kernel = 1});
    must(rigel_record_end(&recording));
    expected[0] = before;
    for (uint32_t round = 0; round < 5; round++) {
        struct order changed = {.salt = round / 3};
        must(rigel_set_argument(recording, 0, changed));
        must(rigel_replay(recording));
        expected[0] = advanced(advanced(expected[0], changed.salt, 0) + is_mixed, 2, 1);
    }
    must(rigel_wait_all());
    assert_int_equal(device_facts(0).graph_launches, 4);
    assert_int_equal(device_facts(0).graph_captures, 2);
}

TEST(a_replay_of_described_launches_captures_nothing_on_the_mock) {
    begin("MOCK_CUDA_VERSION=12000");
    replay_five_times(false);
    assert_int_equal(mock->calls("cuStreamBeginCapture"), 0);
    end();
}

TEST(a_replay_on_the_mock_gpu_may_mix_described_and_captured_launches) {
    begin("");
    replay_five_times(true);
    end();
}
