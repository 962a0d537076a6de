/* Random recursive programs must equal their sequential form. To try many more, set FIRST_SEED and
 * SEED_COUNT. */
#include "recursive_program.h"
#include "runtime/disk.h"
#include "support/harness.h"

static uint64_t number_in(const char *variable, uint64_t usual) {
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : usual;
}

/* `memory` is that of a device, or NULL for none. */
static void run_seeds(uint64_t first, uint64_t count, const char *memory, const char *more) {
    static const int workers[] = {1, 2, 5}, windows[] = {2, 16384};
    first = number_in("FIRST_SEED", first);
    count = number_in("SEED_COUNT", SANITIZED ? count / 2 : count);
    for (uint64_t seed = first; seed < first + count; seed++) {
        const char *variables =
            format("RIGEL_NCPU=%d RIGEL_WINDOW=%d RIGEL_CUDA_STREAMS=2 RIGEL_LOG=error %s",
                   workers[seed % 3], windows[seed / 5 % 2], more);
        fprintf(stderr, "seed %llu\n", (unsigned long long)seed);
        if (memory)
            start_devices(1 + (int)(seed / 3 % 2), memory, variables);
        else
            start(variables);
        run_recursive_program(seed, 10);
        must(rigel_shutdown());
    }
}

TEST(recursive_programs_on_cpus_equal_their_sequential_form) {
    run_seeds(1, 48, NULL, "");
}

DEVICE_TEST(recursive_programs_on_devices_equal_their_sequential_form) {
    run_seeds(101, 12, "1M", "");
}

/* The largest task has four operands of 360 bytes. */
DEVICE_TEST(recursive_programs_under_memory_pressure_equal_their_sequential_form) {
    run_seeds(201, 12, "1440B", "");
}

DEVICE_TEST(recursive_programs_that_spill_equal_their_sequential_form) {
    char variables[1024];
    snprintf(variables, sizeof variables, "RIGEL_HOST_MEMORY=all RIGEL_SPILL_DIR=%s",
             scratch_folder());
    shrink_machine(256);
    run_seeds(501, 12, "1440B", variables);
    assert_true(disk.reads > 0);
}

DEVICE_TEST(recursive_programs_run_one_task_at_a_time) {
    run_seeds(301, 6, "1M", "RIGEL_CHECK=serial");
}

DEVICE_TEST(recursive_programs_pass_the_checks_of_operands) {
    run_seeds(401, 6, "1M", "RIGEL_CHECK=guard,unwritten,readonly");
}
