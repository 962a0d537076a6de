/* Random programs must equal a sequential run, under random settings. */
#include "model.h"
#include "random_program.h"
#include "runtime/disk.h"
#include "support/harness.h"

static struct tally tally;

static void run_seed(uint64_t seed, int steps) {
    fprintf(stderr, "seed %llu\n", (unsigned long long)seed);
    run_random_program(seed, steps, BY_SHUTDOWN, NO_FAULTS, &tally);
}

static void run_faulty_seed(uint64_t seed, int steps, enum faults faults) {
    fprintf(stderr, "seed %llu\n", (unsigned long long)seed);
    enum ending ending = seed % 5 < 2 ? BY_SHUTDOWN : BY_UNREGISTERING;
    run_random_program(seed, steps, ending, faults, &tally);
    if (ending == BY_UNREGISTERING)
        must(rigel_shutdown());
}

/* Poison that spread everywhere, or nowhere, would leave little to check. */
static void expect_both_outcomes(void) {
    assert_true(tally.good_reads > tally.failed_reads / 4);
    assert_true(tally.failed_reads > tally.good_reads / 50);
}

static const char *variables_for(uint64_t seed, int least_cpus) {
    static const int windows[] = {1, 4, 32, 16384};
    uint64_t random = ~seed;
    int cpus = least_cpus + (int)random_below(&random, 5);
    int streams = 1 + (int)random_below(&random, 3);
    return format("RIGEL_NCPU=%d RIGEL_WINDOW=%d RIGEL_CUDA_STREAMS=%d RIGEL_SCHED=%s", cpus,
                  windows[seed / 4 % COUNT(windows)], streams,
                  random_below(&random, 3) ? "auto" : "eager");
}

TEST(random_programs_on_cpus_equal_a_sequential_run) {
    for (uint64_t seed = 1; seed <= (SANITIZED ? 32 : 100); seed++) {
        start(variables_for(seed, 1));
        run_seed(seed, 600);
    }
}

DEVICE_TEST(random_programs_on_devices_equal_a_sequential_run) {
    for (uint64_t seed = 1; seed <= (SANITIZED || on_real_gpu ? 16 : 32); seed++) {
        start_devices(1 + (int)(seed % 3), "1M", variables_for(seed, 0));
        run_seed(seed, 250);
    }
    assert_true(tally.graph_launches > 0);
}

/* The largest task has twelve operands of 360 bytes. */
DEVICE_TEST(random_programs_under_memory_pressure_equal_a_sequential_run) {
    for (uint64_t seed = 101; seed <= (SANITIZED || on_real_gpu ? 116 : 132); seed++) {
        start_devices(1 + (int)(seed / 2 % 2), "4320B", variables_for(seed, 0));
        run_seed(seed, 250);
    }
    assert_true(tally.graph_launches > 0);
}

TEST(random_programs_on_cpus_poison_just_what_failed) {
    for (uint64_t seed = 301; seed <= (SANITIZED ? 316 : 332); seed++) {
        start(variables_for(seed, 1));
        run_faulty_seed(seed, 400, FAILING_BODIES);
    }
    expect_both_outcomes();
}

DEVICE_TEST(random_programs_on_devices_poison_just_what_failed) {
    for (uint64_t seed = 401; seed <= (SANITIZED ? 412 : 416); seed++) {
        start_devices(1 + (int)(seed % 3), seed / 3 % 2 ? "1M" : "4320B", variables_for(seed, 0));
        run_faulty_seed(seed, 250, FAILING_BODIES);
    }
    expect_both_outcomes();
}

/* `fail` counts launches, tickets, waits, copies and allocations. */
static const char *failing_devices(uint64_t seed) {
    static const char *const faults[] = {"fault", "refuse", "fail", "fail"};
    uint64_t random = seed << 32;
    const char *list = "";
    for (uint64_t i = 0; i <= seed % 3; i++) {
        size_t kind = random_below(&random, COUNT(faults));
        size_t when = 1 + random_below(&random, kind < 2 ? 100 : 500);
        list = format("%ssm_90:%s:jitter=30us:peer=%s:%s=%zu,", list, seed / 3 % 2 ? "1M" : "4320B",
                      random_below(&random, 4) ? "good" : "none", faults[kind], when);
    }
    return list;
}

TEST(random_programs_on_failing_devices_give_the_answer_or_an_error) {
    for (uint64_t seed = 501; seed <= (SANITIZED ? 512 : 524); seed++) {
        const char *devices = failing_devices(seed);
        start(format("RIGEL_SIM=%s %s", devices, variables_for(seed, 1)));
        run_faulty_seed(seed, 250, FAILING_DEVICES);
    }
    expect_both_outcomes();
    assert_true(tally.lost_devices > 0);
}

/* Rigel evicts from three quarters of the machine on, and goes beyond that only where it must. */
static const char *spilling_variables_for(uint64_t seed, int least_cpus) {
    shrink_machine(seed % 2 ? 1024 : 8192);
    item_folder = scratch_folder();
    return format("%s RIGEL_HOST_MEMORY=all RIGEL_SPILL_DIR=%s", variables_for(seed, least_cpus),
                  scratch_folder());
}

TEST(random_programs_that_spill_equal_a_sequential_run) {
    for (uint64_t seed = 601; seed <= (SANITIZED ? 608 : 624); seed++) {
        start(spilling_variables_for(seed, 1));
        run_faulty_seed(seed, 300, seed % 3 ? NO_FAULTS : FAILING_BODIES);
    }
    assert_true(disk.reads > 1000);
}

DEVICE_TEST(random_programs_that_spill_from_devices_equal_a_sequential_run) {
    for (uint64_t seed = 701; seed <= (SANITIZED || on_real_gpu ? 706 : 712); seed++) {
        start_devices(1 + (int)(seed / 2 % 2), seed / 4 % 2 ? "1M" : "4320B",
                      spilling_variables_for(seed, 0));
        run_faulty_seed(seed, 250, seed % 3 ? NO_FAULTS : FAILING_BODIES);
    }
    assert_true(disk.reads > 300);
}

DEVICE_TEST(random_programs_pass_every_check) {
    for (uint64_t seed = 201; seed <= 204; seed++) {
        start_devices(2, "1M",
                      format("%s RIGEL_LOG=error RIGEL_CHECK=%s", variables_for(seed, 0),
                             seed % 2 ? "all" : "serial"));
        run_seed(seed, 150);
    }
}
