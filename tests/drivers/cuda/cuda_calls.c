/* What Rigel makes of the driver's return codes. */
#include "mock_program.h"

#include <rigel/cuda_body.h>
#include <rigel/ext.h>

#include <unistd.h>

#include <cuda.h>

static void check_runs_well(const char *assignments) {
    use_mock(assignments);
    if (run_program())
        fail_msg("%s", first_message);
    assert_int_equal(mock->calls("cuGraphLaunch"), 2);
    assert_int_equal(mock->sweep_up(), 0);
}

TEST(a_healthy_mock_driver_needs_no_fallback) {
    capture_stderr();
    check_runs_well("MOCK_CUDA_DEVICES=2");
    assert_int_equal(mock->calls("cuMemAlloc") + mock->calls("cuMemFree"), 0);
    assert_int_equal(mock->calls("cuMemsetD32Async"), 0);
    assert_string_equal(captured(), "");
}

TEST(a_mock_gpu_without_working_pools_allocates_plainly) {
    static const char *const cases[] = {
        "MOCK_CUDA_POOLS=0", "MOCK_CUDA_FAIL=cuMemPoolCreate:1:801",
        "MOCK_CUDA_FAIL=cuMemPoolCreate:1:2",
        "MOCK_CUDA_FAIL=cuMemAllocFromPoolAsync:1:801 MOCK_CUDA_FOR=ever"};
    for (size_t i = 0; i < COUNT(cases); i++) {
        check_runs_well(cases[i]);
        assert_true(mock->calls("cuMemAlloc") > 0);
    }
    check_runs_well("MOCK_CUDA_FAIL=cuMemFreeAsync:1:801 MOCK_CUDA_FOR=ever");
}

TEST(a_mock_gpu_without_stream_memory_operations_still_writes_tickets) {
    check_runs_well("MOCK_CUDA_FAIL=cuStreamWriteValue32:1:801 MOCK_CUDA_FOR=ever");
    assert_int_equal(mock->calls("cuStreamWriteValue32"), 1);
}

TEST(a_pitch_that_the_mock_gpu_refuses_is_copied_by_rows) {
    check_runs_well("MOCK_CUDA_PITCH=64");
    assert_int_equal(mock->calls("cuMemcpy2DAsync"), 0);
    check_runs_well("MOCK_CUDA_FAIL=cuMemcpy2DAsync:1:1 MOCK_CUDA_FOR=ever");
}

static void increment(void *value) {
    ++*(int *)value;
}

static int launch_increment(const rigel_call *call) {
    mock->launch(call->stream, increment, call->data[0].ptr);
    return 0;
}

/* Three rounds of five reducers. Gives the first failure; without one the sums must be right. */
static rigel_status sum_on_the_mock(const char *assignments) {
    int total = 0;
    rigel_handle handle;
    rigel_cuda_body cuda = *twice.cuda;
    cuda.body = launch_increment;
    use_mock(assignments);
    must(rigel_init(NULL));
    must(rigel_register_vector(&handle, "total", &total, 1, sizeof total));
    must(rigel_set_reduction(handle, RIGEL_SUM, RIGEL_INT32));
    rigel_status status = RIGEL_OK;
    for (int round = 1; !status && round <= 3; round++) {
        for (int i = 0; i < 5; i++)
            must(rigel_submit(&(rigel_codelet){.cuda = &cuda}, .data = {RIGEL_REDUCE(handle)}));
        if ((status = rigel_acquire(handle, RIGEL_READ, NULL)))
            break;
        assert_int_equal(total, 5 * round);
        must(rigel_release(handle));
    }
    snprintf(first_message, sizeof first_message, "%s", rigel_error_message());
    assert_int_equal(rigel_shutdown() != RIGEL_OK, status != RIGEL_OK);
    return status;
}

TEST(a_round_on_the_mock_gpu_takes_one_merge_which_also_resets_the_lanes) {
    must(sum_on_the_mock(""));
    assert_int_equal(mock->calls("cuLaunchKernel"), 3 + 4); /* four lanes start once */
    assert_int_equal(mock->sweep_up(), 0);
}

TEST(the_host_merges_if_the_mock_driver_cannot_compile) {
    static const char *const cases[] = {"MOCK_CUDA_FAIL=cuModuleLoadData:1:221",
                                        "MOCK_CUDA_FAIL=cuModuleGetFunction:1:500"};
    for (size_t i = 0; i < COUNT(cases); i++) {
        must(sum_on_the_mock(cases[i]));
        assert_int_equal(mock->calls("cuLaunchKernel"), 0);
        assert_int_equal(mock->sweep_up(), 0);
    }
}

TEST(a_start_or_a_merge_that_the_mock_driver_refuses_fails_the_result) {
    capture_stderr();
    for (int launch = 4; launch <= 6; launch++) { /* the last start, and two merges */
        assert_int_not_equal(
            sum_on_the_mock(format("MOCK_CUDA_FAIL=cuLaunchKernel:%d:701", launch)), RIGEL_OK);
        assert_int_equal(occurrences(captured(), "\nrigel: cuda0 (Mock 0) is lost") + 1,
                         launch - 3);
    }
    must_contain(captured(), "cannot launch a kernel that was queued", "partial results\n");
}

static void ignore_hold(void *arg, rigel_status status, const rigel_buffer *buffer) {
    assert_true(!status && buffer);
    must(rigel_release(*(rigel_handle *)arg));
}

TEST(a_small_result_that_a_hold_awaits_takes_no_wait_of_the_mock_driver) {
    int total = 0;
    rigel_handle handle;
    rigel_cuda_body cuda = *twice.cuda;
    cuda.body = launch_increment;
    use_mock("");
    must(rigel_init(NULL));
    must(rigel_register_vector(&handle, "total", &total, 1, sizeof total));
    for (int round = 1; round <= 3; round++) {
        rigel_event go;
        int waits = mock->calls("cuStreamSynchronize");
        must(rigel_event_create(&go, "go"));
        must(rigel_submit(&(rigel_codelet){.cuda = &cuda}, .data = {RIGEL_RW(handle)}, .after = &go,
                          .after_count = 1));
        must(rigel_acquire_async(handle, RIGEL_READ, ignore_hold, &handle));
        must(rigel_event_signal(go, RIGEL_OK));
        must(rigel_wait_all());
        assert_int_equal(total, round);
        if (round > 1) /* the first allocates, and copies to the device */
            assert_int_equal(mock->calls("cuStreamSynchronize"), waits);
    }
    must(rigel_shutdown());
}

/* Each GPU has two staging buffers. */
static int pinnings(void) {
    return mock->calls("cuMemHostRegister") - 2;
}

TEST(the_mock_driver_pins_what_it_is_asked_to_and_only_once) {
    static char bytes[1 << 20];
    void *memory;
    rigel_handle handle;
    use_mock("");
    must(rigel_init(NULL));
    must(rigel_register_vector(&handle, "moved", bytes, sizeof bytes, 1));
    for (int round = 0; round < 4; round++) {
        must(rigel_prefetch(handle, 0));
        must(rigel_acquire(handle, RIGEL_READ_WRITE, NULL));
        must(rigel_release(handle));
    }
    assert_int_equal(pinnings(), 0);
    must(rigel_alloc(&memory, 1 << 20));
    must(rigel_pin(memory, 1 << 20));
    must(rigel_unpin(memory));
    assert_int_equal(pinnings(), 1);
    must(rigel_pin(bytes, sizeof bytes));
    must_fail(rigel_pin(bytes + 5, 1), RIGEL_EINVAL, "pinned already");
    must_fail(rigel_unpin(bytes + 5), RIGEL_EINVAL, "was not given to rigel_pin");
    must_fail(rigel_free(bytes), RIGEL_EINVAL, "did not come from rigel_alloc");
    assert_int_equal(pinnings(), 2);
    must(rigel_shutdown());
    must(rigel_unpin(bytes));
    must(rigel_free(memory));
    assert_int_equal(mock->sweep_up(), 0);
}

static int touch(const rigel_call *call) {
    return call == NULL;
}

/* Sends a block to the GPU, spoils the host's copy and brings it back. */
static rigel_status send_and_fetch(unsigned char *bytes, rigel_buffer shape) {
    rigel_handle handle;
    rigel_cuda_body cuda = *twice.cuda;
    cuda.body = touch;
    must(rigel_register_block(&handle, "block", bytes, shape.nx, shape.ny, shape.nz, shape.ldy,
                              shape.ldz, 1));
    rigel_status status = rigel_submit(&(rigel_codelet){.cuda = &cuda}, .data = {RIGEL_RW(handle)});
    status = status ? status : rigel_wait_all();
    for (size_t row = 0; row < shape.ny * shape.nz; row++)
        memset(bytes + row % shape.ny * shape.ldy + row / shape.ny * shape.ldz, 0, shape.nx);
    rigel_status outcome = rigel_unregister(handle);
    return status ? status : outcome;
}

enum {
    STAGED = 22 << 20
};

static unsigned char *noise(void) {
    uint64_t seed = 1, *words = malloc(STAGED);
    for (size_t i = 0; words && i < STAGED / sizeof *words; i++)
        words[i] = random_next(&seed);
    return (unsigned char *)words;
}

TEST(pageable_blocks_of_any_shape_are_staged_to_the_mock_gpu_and_back) {
    static const rigel_buffer shapes[] = {{NULL, STAGED - 3, 1, 1, 0, 0, 1},
                                          {NULL, (256 << 10) + 1, 1, 1, 0, 0, 1},
                                          {NULL, 1000, 5001, 1, 1024, 0, 1},
                                          {NULL, 77, 301, 90, 100, 40001, 1}};
    unsigned char *bytes = noise(), *expected = noise();
    use_mock("");
    must(rigel_init(NULL));
    for (size_t i = 0; i < COUNT(shapes); i++) {
        must(send_and_fetch(bytes + i, shapes[i]));
        assert_int_equal(memcmp(bytes, expected, STAGED), 0);
    }
    assert_int_equal(mock->calls("cuMemcpy2DAsync"), 0);
    must(rigel_shutdown());
    free(bytes);
    free(expected);
}

TEST(a_mock_gpu_that_fails_in_the_middle_of_a_staged_copy_is_lost) {
    unsigned char *bytes = noise();
    capture_stderr();
    for (int turn = 3; turn <= 9; turn += 6) {
        use_mock(format("MOCK_CUDA_FAIL=cuMemcpyAsync:%d:700 MOCK_CUDA_FOR=all", turn));
        must(rigel_init(NULL));
        assert_int_not_equal(send_and_fetch(bytes, (rigel_buffer){NULL, STAGED, 1, 1, 0, 0, 1}),
                             RIGEL_OK);
        assert_true(device_facts(0).lost);
        rigel_shutdown();
        mock->sweep_up();
    }
    free(bytes);
}

TEST(a_mock_driver_without_green_contexts_replays_kernel_by_kernel) {
    static const char *const cases[] = {"MOCK_CUDA_MISSING=cuGreenCtxCreate",
                                        "MOCK_CUDA_VERSION=12080"};
    for (size_t i = 0; i < COUNT(cases); i++) {
        use_mock(cases[i]);
        must(run_program());
        assert_int_equal(mock->calls("cuStreamBeginCapture"), 0);
    }
}

TEST(restarts_share_a_green_context_until_the_mock_gpu_is_reset) {
    static const int made[] = {1, 1, 0, 0, 1, 0}, destroyed[] = {1, 0, 0, 0, 0, 0};
    use_mock("");
    for (size_t i = 0; i < COUNT(made); i++) {
        if (i == 4)
            assert_int_equal(mock->sweep_up(), 0);
        must(run_program());
        assert_int_equal(mock->calls("cuGraphLaunch"), 2);
        assert_int_equal(mock->calls("cuGreenCtxCreate"), made[i]);
        assert_int_equal(mock->calls("cuGreenCtxDestroy"), destroyed[i]);
    }
}

static int make_no_handle(const rigel_call *call, void **value) {
    *value = NULL;
    return !call;
}

static int ask_for_a_library_handle(const rigel_call *call) {
    void *handle;
    return rigel_get_local(call, &(rigel_local){.name = "cublas", .create = make_no_handle},
                           &handle);
}

TEST(the_per_thread_stream_is_ordered_on_both_sides_of_a_body_that_may_use_it) {
    use_mock("");
    for (int may_use_it = 0; may_use_it < 2; may_use_it++) {
        rigel_cuda_body body = *twice.cuda;
        body.body = ask_for_a_library_handle;
        body.may_use_per_thread_stream = may_use_it;
        must(rigel_init(NULL));
        must(rigel_submit(&(rigel_codelet){.cuda = &body}));
        must(rigel_shutdown());
        assert_int_equal(mock->calls("cuStreamWaitEvent"), 2 * may_use_it);
    }
}

static int last_values[3][5] = {{1}, {2}, {3}};
static rigel_handle last_handle;

static void shut_down_at_exit(void) {
    assert_int_equal(last_values[2][0], 3);
    must(rigel_submit(&twice, .data = {RIGEL_RW(last_handle)}));
    must(rigel_shutdown());
    assert_int_equal(last_values[2][0], 3 << 3);
    _exit(0);
}

TEST(a_shutdown_after_the_mock_drivers_exit_handler_brings_the_data_home) {
    use_mock("");
    atexit(shut_down_at_exit);
    must(rigel_init(NULL));
    must(rigel_register_matrix(&last_handle, "last", last_values, 5, 3, 5, sizeof(int)));
    for (int i = 0; i < 2; i++)
        must(rigel_submit(&twice, .data = {RIGEL_RW(last_handle)}, .on = RIGEL_ON_GPU));
    exit(0);
}

TEST(memory_that_is_pinned_in_part_moves_to_the_mock_gpu_and_back) {
    enum {
        PINNED = 1 << 20,
        START = 4321
    };
    static unsigned char bytes[2 * PINNED], expected[sizeof bytes];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = expected[i] = (unsigned char)(i % 251);
    use_mock("");
    must(rigel_init(NULL));
    must(rigel_pin(bytes, PINNED));

    rigel_buffer here = {bytes + START, sizeof bytes - START, 1, 1, 0, 0, 1}, there = here;
    must(rigel_alloc_on_device(&there.ptr, 0, here.nx));
    must(rigel_copy(&there, 0, &here, RIGEL_HOST));
    memset(here.ptr, 0, here.nx);
    must(rigel_copy(&here, RIGEL_HOST, &there, 0));
    assert_memory_equal(bytes, expected, sizeof bytes);
    assert_true(mock->calls("cuMemcpyAsync") < 100);
    must(rigel_free_on_device(there.ptr, 0));
    must(rigel_shutdown());
}

TEST(mock_gpus_work_without_peer_access_pinning_or_timings) {
    static const char *const functions[] = {"cuDeviceCanAccessPeer", "cuCtxEnablePeerAccess",
                                            "cuMemPoolSetAccess",    "cuMemHostRegister",
                                            "cuEventElapsedTime",    "cuGraphExecUpdate"};
    for (size_t i = 0; i < COUNT(functions); i++) {
        check_runs_well(
            format("MOCK_CUDA_DEVICES=2 MOCK_CUDA_FAIL=%s:1:801 MOCK_CUDA_FOR=ever", functions[i]));
        assert_true(mock->calls(functions[i]) > 0);
    }
}

TEST(a_mock_driver_that_cannot_place_a_pointer_is_not_taken_to_have_said_no) {
    use_mock("MOCK_CUDA_FAIL=cuPointerGetAttributes:1:201 MOCK_CUDA_FOR=ever");
    assert_int_equal(run_program(), RIGEL_EDEVICE);
    must_contain(first_message, "CUDA error 201");
}

TEST(shutdown_does_not_wait_for_a_thread_that_got_no_mock_context) {
    for (int round = 0; round < 30; round++) {
        use_mock(format("MOCK_CUDA_FAIL=cuCtxSetCurrent:%d:999", 1 + round % 3));
        must(rigel_init(NULL));
        rigel_status status = rigel_shutdown();
        assert_true(status == RIGEL_OK || status == RIGEL_EDEVICE);
    }
}

/* ---- Each call fails in turn ----------------------------------------------------------------- */

/* After these, and after a lost device, some of the driver's objects go only with the context. */
static bool may_leak(const char *function) {
    static const char *const parts[] = {"Destroy", "FreeHost", "Release", "Unregister", "Push"};
    for (size_t i = 0; i < COUNT(parts); i++)
        if (strstr(function, parts[i]))
            return true;
    return strstr(captured(), "is lost");
}

static void fail_one(const char *function, int turn, CUresult error, const char *span) {
    const char *plan = format("MOCK_CUDA_DEVICES=2 MOCK_CUDA_FAIL=%s:%d:%d MOCK_CUDA_FOR=%s",
                              function, turn, error, span);
    fprintf(stderr, "%s\n", plan);
    use_mock(plan);
    capture_stderr();
    if (run_program() && !strstr(first_message, " is lost") && !strstr(first_message, "no room"))
        must_contain(first_message, format("CUDA error %d", error));
    if (strstr(first_message, " is lost"))
        must_contain(captured(), "(CUDA error ");
    assert_true(mock->calls(function) > 0);
    int left = mock->sweep_up();
    if (strcmp(span, "all") != 0 && !may_leak(function))
        assert_int_equal(left, 0);
}

/* Each function's first call, its last and, by the seed, one between. */
static void fail_each(CUresult error, const char *span) {
    struct {
        const char *name;
        int calls;
    } functions[96];
    size_t count = 0;
    uint64_t seed = (uint64_t)error;
    fail_one("cuGreenCtxDestroy", 1, error, span); /* which only a first shutdown calls */
    check_runs_well("MOCK_CUDA_DEVICES=2");
    for (; (functions[count].name = mock->function(count)); count++)
        functions[count].calls = mock->calls(functions[count].name);
    assert_true(count > 45);
    for (size_t i = 0; i < count; i++) {
        int calls = functions[i].calls;
        int between = calls > 2 ? 2 + (int)random_below(&seed, (size_t)calls - 2) : 1;
        for (int turn = 1; turn <= calls; turn++)
            if (turn == 1 || turn == between || turn == calls)
                fail_one(functions[i].name, turn, error, span);
    }
}

TEST(each_call_of_the_mock_driver_may_fail_once) {
    fail_each(CUDA_ERROR_UNKNOWN, "once");
}

TEST(each_call_of_the_mock_driver_may_be_the_first_to_see_a_fault) {
    fail_each(CUDA_ERROR_ILLEGAL_ADDRESS, "all");
}

TEST(each_call_of_the_mock_driver_may_run_out_of_memory) {
    fail_each(CUDA_ERROR_OUT_OF_MEMORY, "ever");
}
