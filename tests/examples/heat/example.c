/* examples/heat, which compares its plate with the exact solution. */
#include "support/harness.h"

static const char *run_heat(const char *variables) {
    int status;
    const char *output =
        run_command(format("%s %s", variables, wrapped(built("examples/heat/heat"))), &status);
    if (status != 0)
        fail_msg("heat exits with %d:\n%s", status, output);
    must_contain(output, "Right after 50 steps");
    return output;
}

/* The settings for a run on two devices. It skips the GPU half if there is none. */
static const char *two_devices(void) {
    set_devices(1, "1M", "");
    set_environment("");
    return on_real_gpu ? "RIGEL_CUDA_DEVICES=0,0" : "RIGEL_NCUDA=0 RIGEL_SIM=sm_90,sm_90";
}

TEST(the_plate_cools_on_cpus) {
    run_heat("RIGEL_NCUDA=0 RIGEL_NCPU=3");
}

/* On a GPU, `cross` compares each kernel with its CPU body. */
DEVICE_TEST(the_plate_cools_on_devices_and_passes_every_check) {
    const char *output = run_heat(format("%s RIGEL_NCPU=0 RIGEL_CHECK=all", two_devices()));
    assert_int_equal(occurrences(output, "\n"), 1); /* no check was skipped */
}

DEVICE_TEST(the_plate_cools_on_cpus_and_devices_together) {
    run_heat(format("%s RIGEL_NCPU=1 RIGEL_CUDA_STREAMS=1 RIGEL_SCHED=eager", two_devices()));
}
