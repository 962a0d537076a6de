/* examples/cg, which checks its own residual. */
#include "support/harness.h"

static const char *run_cg(const char *variables, const char *arguments, int wanted_status) {
    int status;
    const char *output = run_command(
        format("%s %s %s", variables, wrapped(built("examples/cg/cg")), arguments), &status);
    if (status != wanted_status)
        fail_msg("cg %s exits with %d:\n%s", arguments, status, output);
    return output;
}

/* The settings for a run on two devices. It skips the GPU half if there is none. */
static const char *two_devices(void) {
    set_devices(1, "1M", "");
    set_environment("");
    return on_real_gpu ? "RIGEL_CUDA_DEVICES=0,0" : "RIGEL_NCUDA=0 RIGEL_SIM=sm_90,sm_90";
}

#define ON_CPUS "RIGEL_NCUDA=0 RIGEL_NCPU=3"

TEST(cg_solves_on_cpus) {
    must_contain(run_cg(ON_CPUS, "4", 0), "Solved"); /* a row to a strip */
    /* The strips are uneven, and without the preconditioner it would take over 50 iterations. */
    must_contain(run_cg(ON_CPUS, "30 35", 0), "Solved");
}

TEST(cg_fails_when_it_stops_early) {
    must_contain(run_cg(ON_CPUS, "30 5", 1), "Not solved after 5 iterations");
}

TEST(cg_refuses_bad_arguments) {
    must_contain(run_cg(ON_CPUS, "3", 2), "SIDE must be a whole number from 4 to", "\"3\"");
    must_contain(run_cg(ON_CPUS, "8 1e3", 2), "MOST_ITERATIONS", "\"1e3\"");
    must_contain(run_cg(ON_CPUS, "8 8 8", 2), "usage");
}

/* On a GPU, `cross` compares each kernel with its CPU body. */
DEVICE_TEST(cg_solves_on_devices_and_passes_every_check) {
    const char *output = run_cg(format("%s RIGEL_NCPU=0 RIGEL_CHECK=all", two_devices()), "6", 0);
    must_contain(output, "Solved");
    assert_int_equal(occurrences(output, "\n"), 1); /* no check was skipped */
}

DEVICE_TEST(cg_solves_on_cpus_and_devices_together) {
    const char *variables = format(
        "%s RIGEL_NCPU=1 RIGEL_CUDA_STREAMS=1 RIGEL_SCHED=eager RIGEL_STATS=1", two_devices());
    must_contain(run_cg(variables, "10", 0), "Solved", "\" on CPUs",
                 on_real_gpu ? "\" on cuda" : "\" on sim");
}
