/* Times each of a program's methods on both GPU shapes, and checks the results. One process does
 * them all, since opening a GPU takes longer than the measurements. */
#include "gpu.h"

#include "../bench.h"

#include <string.h>

static const char usage[] = "usage: PROGRAM SECONDSs [METHOD]\n"
                            "  Runs each case for about that long, such as 0.2s, and prints\n"
                            "  its method, its number of handles and its ns per task.";

static double timed_run(const struct gpu_method *method, long batches) {
    double start = seconds_now();
    for (long i = 0; i < batches; i++)
        method->submit_batch();
    method->wait();
    return seconds_now() - start;
}

static double ns_per_task(const struct gpu_method *method, int handles, double seconds) {
    static _Alignas(4096) uint64_t values[WIDE][STRIDE];
    uint64_t expected[WIDE];
    for (int i = 0; i < WIDE; i++)
        values[i][0] = expected[i] = advance((uint64_t)i, 1);

    method->begin(&values[0][0], handles);
    long batches = 2, total = 2 * batches;
    timed_run(method, batches); /* loads the kernel, moves the data and uploads any graph */
    double elapsed = timed_run(method, batches);
    while (is_too_short(elapsed, seconds)) {
        batches = (long)((double)batches * growth_toward(elapsed, seconds));
        total += batches;
        elapsed = timed_run(method, batches);
    }
    method->end(&values[0][0]);

    for (long batch = 0; batch < total; batch++)
        for (int serial = 0; serial < BATCH; serial++)
            expected[serial % handles] = advance(expected[serial % handles], serial);
    for (int i = 0; i < WIDE; i++)
        require(values[i][0] == expected[i], "the result differs from a sequential run's");
    return 1e9 * elapsed / (double)(batches * BATCH);
}

int measure_gpu(const struct gpu_method *methods, size_t count, int argc, char **argv) {
    require(argc == 2 || argc == 3, usage);
    char *unit = NULL;
    double seconds = strtod(argv[1], &unit);
    require(seconds > 0 && strcmp(unit, "s") == 0, usage);
    int measured = 0;
    for (const struct gpu_method *method = methods; method < methods + count; method++) {
        if (argc == 3 && strcmp(argv[2], method->name) != 0)
            continue;
        printf("%s 1 %.1f\n", method->name, ns_per_task(method, 1, seconds));
        printf("%s %d %.1f\n", method->name, WIDE, ns_per_task(method, WIDE, seconds));
        measured++;
    }
    require(measured, "this program has no such method");
    return 0;
}
