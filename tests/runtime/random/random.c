/* Random programs must equal a sequential run, under random settings. */
#include "random_program.h"
#include "support/harness.h"

static uint64_t graph_launches;

static void run_seed(uint64_t seed, int steps) {
    fprintf(stderr, "seed %llu\n", (unsigned long long)seed);
    graph_launches += run_random_program(seed, steps, BY_SHUTDOWN);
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
    assert_true(graph_launches > 0);
}

/* The largest task has twelve operands of 360 bytes. */
DEVICE_TEST(random_programs_under_memory_pressure_equal_a_sequential_run) {
    for (uint64_t seed = 101; seed <= (SANITIZED || on_real_gpu ? 116 : 132); seed++) {
        start_devices(1 + (int)(seed / 2 % 2), "4320B", variables_for(seed, 0));
        run_seed(seed, 250);
    }
    assert_true(graph_launches > 0);
}

DEVICE_TEST(random_programs_pass_every_check) {
    for (uint64_t seed = 201; seed <= 204; seed++) {
        start_devices(2, "1M",
                      format("%s RIGEL_LOG=error RIGEL_CHECK=%s", variables_for(seed, 0),
                             seed % 2 ? "all" : "serial"));
        run_seed(seed, 150);
    }
}
