/* Drivers and GPUs that Rigel cannot use, or only in part. */
#include "mock_program.h"

#include <rigel/cuda.h>
#include <rigel/ext.h>

/* Rigel starts without the GPU and says why, and refuses to start if it was asked for by number. */
static void check_passed_over(const char *assignments, const char *reason) {
    rigel_machine_info machine;
    use_mock(assignments);
    must(rigel_init(NULL));
    must(rigel_get_machine(&machine));
    assert_int_equal(rigel_device_count(), 0);
    must_contain(machine.no_cuda, reason);
    must(rigel_shutdown());
    assert_int_equal(mock->sweep_up(), 0);

    setenv("RIGEL_CUDA_DEVICES", "0", 1);
    assert_int_not_equal(rigel_init(NULL), RIGEL_OK);
    must_contain(rigel_error_message(), "RIGEL_CUDA_DEVICES", reason);
    assert_int_equal(mock->sweep_up(), 0);
}

TEST(a_mock_stub_or_a_driver_with_no_gpu_is_passed_over_in_silence) {
    capture_stderr();
    check_passed_over("MOCK_CUDA_FAIL=cuInit:1:34 MOCK_CUDA_FOR=all", "the toolkit's stub");
    check_passed_over("MOCK_CUDA_MISSING=cuInit", "the toolkit's stub");
    check_passed_over("MOCK_CUDA_FAIL=cuInit:1:100", "shows no GPU");
    check_passed_over("MOCK_CUDA_DEVICES=0", "shows no GPU");
    assert_string_equal(captured(), "");
}

TEST(an_unusable_mock_driver_is_passed_over_with_a_warning) {
    static const char *const cases[][2] = {
        {"MOCK_CUDA_VERSION=11080 MOCK_CUDA_MISSING=cuGraphExecUpdate_v2",
         "supports CUDA 11.8, and Rigel needs 12.0"},
        {"MOCK_CUDA_VERSION=15000 MOCK_CUDA_MISSING=cuEventElapsedTime",
         "the driver (CUDA 15.0) lacks cuEventElapsedTime"},
        {"MOCK_CUDA_MISSING=cuGetErrorString MOCK_CUDA_FAIL=cuInit:1:1", "lacks cuGetErrorString"},
        {"MOCK_CUDA_MISSING=cuDriverGetVersion", "the driver lacks cuDriverGetVersion"},
        {"MOCK_CUDA_FAIL=cuInit:1:803", "cannot start the CUDA driver"},
        {"MOCK_CUDA_FAIL=cuDeviceGetCount:1:2", "cannot count the GPUs"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        capture_stderr();
        check_passed_over(cases[i][0], cases[i][1]);
        must_contain(captured(), cases[i][1], "going on without GPUs");
    }
}

TEST(a_damaged_mock_driver_is_not_called_absent) {
    int status;
    const char *output = run_command(
        format("folder=$(mktemp -d); echo damaged > $folder/libcuda.so.1; "
               "LD_LIBRARY_PATH=$folder %s info; status=$?; rm -r $folder; exit $status",
               built("tools/rigel")),
        &status);
    assert_int_equal(status, 0);
    must_contain(output, "the NVIDIA driver cannot be loaded", "/libcuda.so.1");
}

TEST(a_mock_gpu_that_is_closed_to_the_process_says_why) {
    check_passed_over("MOCK_CUDA_MODE=2 MOCK_CUDA_FAIL=cuDevicePrimaryCtxRetain:1:999",
                      "its compute mode is Prohibited");
    check_passed_over("MOCK_CUDA_MODE=3 MOCK_CUDA_FAIL=cuDevicePrimaryCtxRetain:1:46",
                      "its compute mode allows one process");
}

TEST(a_mock_gpu_that_cannot_be_equipped_is_passed_over) {
    check_passed_over("MOCK_CUDA_FAIL=cuDeviceGetAttribute:1:1", "read its compute capability");
    check_passed_over("MOCK_CUDA_FAIL=cuMemHostAlloc:1:2", "pin its tickets");
    check_passed_over("MOCK_CUDA_FAIL=cuMemHostGetDevicePointer:1:1", "map its tickets");
    check_passed_over("MOCK_CUDA_FAIL=cuStreamCreate:4:2", "create a stream");
    check_passed_over("MOCK_CUDA_FAIL=cuEventCreate:200:2", "create an event");
}

TEST(the_next_mock_gpu_takes_the_place_of_one_that_is_passed_over) {
    use_mock("MOCK_CUDA_DEVICES=3 RIGEL_NCUDA=1 MOCK_CUDA_FAIL=cuStreamCreate:2:2");
    must(rigel_init(NULL));
    assert_int_equal(rigel_device_count(), 1);
    assert_string_equal(device_facts(0).name, "cuda0");
    assert_string_equal(device_facts(0).model, "Mock 1");
    assert_int_equal(device_facts(0).cuda_ordinal, 1);
    must(rigel_shutdown());
    must(run_program());
}

TEST(a_mock_driver_for_cuda_12_0_is_enough) {
    use_mock("MOCK_CUDA_VERSION=12000");
    must(run_program());
    assert_int_equal(mock->calls("cuGraphLaunch"), 0); /* it cannot capture apart */
}

static int do_nothing(const rigel_call *call) {
    (void)call;
    return 0;
}

RIGEL_CUDA_LIBRARY_BODY(library_cuda, do_nothing);

/* The CUDA runtime is the real one. */
TEST(a_library_body_stays_off_a_mock_driver_that_is_older_than_its_runtime) {
    if (CUDART_VERSION < 13000)
        skip_test("the runtime of CUDA 12 accepts every driver that Rigel does");
    use_mock("MOCK_CUDA_VERSION=12040");
    must(rigel_init(NULL));
    rigel_codelet codelet = {.name = "library", .cuda = &library_cuda};
    must_fail(rigel_submit(&codelet), RIGEL_ENOWORKER, "the driver (CUDA 12.4) is too old",
              "older toolkit");
    rigel_cuda_body bare = library_cuda;
    bare.host_function = (const void *)(uintptr_t)do_nothing;
    must_fail(rigel_submit(&(rigel_codelet){.cuda = &bare}), RIGEL_ENOWORKER, "is too old");
    codelet.cpu = do_nothing;
    for (int i = 0; i < 20; i++)
        must(rigel_submit(&codelet));
    must(rigel_wait_all());
    assert_int_equal(tasks_run_on(-1), 20);
    must(rigel_shutdown());
}

static int insufficient_driver(void) {
    return cudaErrorInsufficientDriver;
}

TEST(a_library_body_of_a_newer_toolkit_than_rigels_stays_off_the_mock_driver) {
    use_mock("");
    must(rigel_init(NULL));
    rigel_cuda_body listed = library_cuda;
    listed.take_error = insufficient_driver;
    rigel_cuda_body bare = listed;
    bare.host_function = (const void *)(uintptr_t)do_nothing;
    must_fail(rigel_submit(&(rigel_codelet){.cuda = &listed}), RIGEL_ENOWORKER, "is too old");
    must_fail(rigel_submit(&(rigel_codelet){.cuda = &bare}), RIGEL_ENOWORKER, "is too old");
    must(rigel_shutdown());
}
