/* Random programs one after another, with more threads than cores, must neither hang nor grow.
 * Each test runs a few of them, or as many as fit into SOAK_SECONDS if that is set. */
#include "random_program.h"
#include "support/harness.h"

#include <malloc.h>
#include <time.h>
#include <unistd.h>

enum {
    BRIEF_ROUNDS = 12,
    ROUND_SECONDS = 100, /* a round takes well under one, so this is a hang */
    /* Pools keep their peak, which a rare round may still raise after the first third. A leak of
     * one small block a round passes this within minutes. */
    HEAP_SLACK = 1 << 20,
    RESIDENT_SLACK = 16 << 20 /* the allocator's arenas, one for each thread */
};

struct footprint {
    size_t heap, resident;
};

static struct footprint footprint(void) {
    struct mallinfo2 heap = mallinfo2();
    char line[128];
    FILE *statm = fopen("/proc/self/statm", "r");
    assert_non_null(fgets(line, sizeof line, statm));
    fclose(statm);
    size_t pages = strtoul(strchr(line, ' '), NULL, 10);
    return (struct footprint){heap.uordblks + heap.hblkhd, pages * (size_t)sysconf(_SC_PAGESIZE)};
}

static const char *crowded(void) {
    return format("RIGEL_NCPU=%ld RIGEL_WINDOW=64 RIGEL_CUDA_STREAMS=2",
                  2 * sysconf(_SC_NPROCESSORS_ONLN) + 2);
}

static void soak(void (*run_round)(uint64_t seed)) {
    const char *asked = getenv("SOAK_SECONDS");
    double seconds = asked ? strtod(asked, NULL) : 0, progress = 0;
    struct footprint warm = {0};
    uint64_t rounds = 0;
    for (time_t begin = time(NULL); progress < 1;) {
        alarm(ROUND_SECONDS);
        run_round(++rounds);
        progress =
            seconds > 0 ? difftime(time(NULL), begin) / seconds : (double)rounds / BRIEF_ROUNDS;
        if (!warm.resident && 3 * progress >= 1)
            warm = footprint();
    }
    alarm(0);
    struct footprint last = footprint();
    printf("%llu programs; after a third and at the end, the heap had %zu and %zu KiB, and "
           "%zu and %zu KiB were resident\n",
           (unsigned long long)rounds, warm.heap >> 10, last.heap >> 10, warm.resident >> 10,
           last.resident >> 10);
    assert_true(is_wrapped || last.heap <= warm.heap + HEAP_SLACK); /* it shares the heap */
    assert_true(SANITIZED ||
                last.resident <= warm.resident + RESIDENT_SLACK); /* they keep freed memory */
}

static void run_in_place(uint64_t seed) {
    run_random_program(seed, 250, BY_UNREGISTERING);
}

static void run_on_a_fresh_runtime(uint64_t seed) {
    start_devices(1 + (int)(seed % 2), "1M", crowded());
    run_random_program(seed, 100, BY_SHUTDOWN);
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
