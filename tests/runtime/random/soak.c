/* Random programs one after another, with more threads than cores, must neither hang nor grow.
 * Each test runs a few of them, or as many as fit into SOAK_SECONDS if that is set. */
#include "random_program.h"
#include "support/allocator.h"
#include "support/harness.h"

#include <malloc.h>
#include <stddef.h>
#include <time.h>
#include <unistd.h>

enum {
    BRIEF_ROUNDS = 12,
    ROUND_SECONDS = 100, /* a round takes well under one, so this is a hang */

    /* Of the whole process, with the allocator's caches and the CUDA driver. */
    HEAP_SLACK = 1 << 20,
    RESIDENT_SLACK = 16 << 20, /* the allocator's arenas, one for each thread */

    /* Rigel's own bytes are counted exactly. Its pools keep their peak, which a rare round raises
     * at any time, but a leak grows in every period. So the median period is the one to judge. */
    PERIODS = 15,
    WARM_PERIODS = PERIODS / 3,
    PERIOD_SLACK = 8 << 10, /* which spare device blocks are kept differs from round to round */
    ROUNDS_TO_FILL_POOLS = 1000
};

struct footprint {
    uint64_t rounds;
    size_t heap, resident;
    long own;
};

static struct footprint footprint(uint64_t rounds) {
    struct mallinfo2 heap = mallinfo2();
    char line[128];
    FILE *statm = fopen("/proc/self/statm", "r");
    assert_non_null(fgets(line, sizeof line, statm));
    fclose(statm);
    size_t pages = strtoul(strchr(line, ' '), NULL, 10);
    return (struct footprint){rounds, heap.uordblks + heap.hblkhd,
                              pages * (size_t)sysconf(_SC_PAGESIZE), bytes_held()};
}

static void expect_steady_process(const struct footprint *warm, const struct footprint *last) {
    printf("%llu programs; after a third and at the end, the heap had %zu and %zu KiB, and "
           "%zu and %zu KiB were resident\n",
           (unsigned long long)last->rounds, warm->heap >> 10, last->heap >> 10,
           warm->resident >> 10, last->resident >> 10);
    assert_true(is_wrapped || last->heap <= warm->heap + HEAP_SLACK); /* it shares the heap */
    assert_true(SANITIZED ||
                last->resident <= warm->resident + RESIDENT_SLACK); /* they keep freed memory */
}

static void expect_steady_pools(const struct footprint *warm, const struct footprint *last) {
    ptrdiff_t growing = 0;
    printf("Rigel held %ld bytes after a third; each later period added", warm->own);
    for (const struct footprint *period = warm; period < last; period++) {
        long growth = period[1].own - period->own;
        printf(" %ld", growth);
        growing += growth > PERIOD_SLACK;
    }
    bool is_too_short = warm->rounds < ROUNDS_TO_FILL_POOLS;
    puts(is_too_short ? " (too few programs to tell a leak from pools that still fill)" : "");
    assert_true(is_too_short || 2 * growing < last - warm);
}

static void soak(void (*run_round)(uint64_t seed)) {
    const char *asked = getenv("SOAK_SECONDS");
    double seconds = asked ? strtod(asked, NULL) : 0, progress = 0;
    struct footprint after[PERIODS + 1];
    uint64_t rounds = 0;
    time_t begin = time(NULL);
    for (int period = 1; period <= PERIODS; period++) {
        while (progress * PERIODS < period) {
            alarm(ROUND_SECONDS);
            run_round(++rounds);
            progress =
                seconds > 0 ? difftime(time(NULL), begin) / seconds : (double)rounds / BRIEF_ROUNDS;
        }
        after[period] = footprint(rounds);
    }
    alarm(0);
    expect_steady_process(&after[WARM_PERIODS], &after[PERIODS]);
    expect_steady_pools(&after[WARM_PERIODS], &after[PERIODS]);
}

static const char *crowded(void) {
    return format("RIGEL_NCPU=%ld RIGEL_WINDOW=64 RIGEL_CUDA_STREAMS=2",
                  2 * sysconf(_SC_NPROCESSORS_ONLN) + 2);
}

static void run_in_place(uint64_t seed) {
    run_random_program(seed, 250, BY_UNREGISTERING, NO_FAULTS, &(struct tally){0});
}

/* A shutdown keeps only the settings, so not one block or thread may be added. */
static void run_on_a_fresh_runtime(uint64_t seed) {
    long held = resources_held();
    start_devices(1 + (int)(seed % 2), "1M", crowded());
    run_random_program(seed, 100, BY_SHUTDOWN, NO_FAULTS, &(struct tally){0});
    assert_true(seed == 1 || resources_held() == held);
}

TEST(a_soak_on_cpus_does_not_grow) {
    start(crowded());
    soak(run_in_place);
    must(rigel_shutdown());
}

DEVICE_TEST(a_soak_on_small_devices_does_not_grow) {
    start_devices(2, "8640B", crowded());
    soak(run_in_place);
    must(rigel_shutdown());
}

DEVICE_TEST(a_soak_of_restarts_does_not_grow) {
    soak(run_on_a_fresh_runtime);
}
