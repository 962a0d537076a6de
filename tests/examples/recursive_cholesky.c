/* examples/recursive_cholesky, which checks its own residual. */
#include "support/viewer.h"

#include <unistd.h>

/* Four large tiles across, of uneven sizes, and three small ones in each. */
static const char *factor(const char *variables) {
    if (access(built("examples/recursive_cholesky"), X_OK) != 0)
        skip_test("needs OpenBLAS and LAPACKE");
    const char *output = succeed(
        format("%s %s 301 80 30", variables, wrapped(built("examples/recursive_cholesky"))));
    must_contain(output, "which is right");
    return output;
}

static const char *one_device(void) {
#ifndef HAVE_CUDA_BLAS
    if (on_real_gpu)
        skip_test("needs cuBLAS and cuSOLVER");
#endif
    set_devices(1, "64M", "");
    set_environment("");
    return on_real_gpu ? "RIGEL_NCUDA=1" : "RIGEL_NCUDA=0 RIGEL_SIM=sm_90";
}

TEST(the_recursive_cholesky_needs_no_gpu) {
    must_contain(factor("RIGEL_NCUDA=0 RIGEL_NCPU=1"), "on the cores");
    factor("RIGEL_NCUDA=0 RIGEL_NCPU=3");
    factor("RIGEL_NCUDA=0 RIGEL_NCPU=3 RIGEL_CHECK=all");
}

DEVICE_TEST(the_recursive_cholesky_needs_no_cores) {
    must_contain(factor(format("%s RIGEL_NCPU=0", one_device())), "on the GPU");
}

DEVICE_TEST(large_tiles_go_to_the_device_and_small_ones_to_the_cores) {
    const char *device = one_device();
    enter_scratch_folder();
    must_contain(factor(format("%s RIGEL_NCPU=2 RIGEL_TRACE=t", device)), "on the GPU");
    view("t");
    assert_int_equal(count_slices(NULL, "cut"), 4);
    assert_int_equal(count_slices(NULL, "potrf"), 4 * 3);
    assert_int_equal(count_slices(NULL, "trsm"), 6 + 4 * 3);
    for (size_t i = 0; i < count_slices(NULL, "trsm"); i++) {
        const struct slice *task = nth_slice(NULL, "trsm", i);
        assert_int_equal(strncmp(task->lane, "cpu", 3) == 0,
                         strstr(task->notes, "parent=") != NULL);
    }
}
