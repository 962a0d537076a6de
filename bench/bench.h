/* What the benchmarks share. */
#ifndef RIGEL_BENCH_H
#define RIGEL_BENCH_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the values. */
static inline double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

static inline void require(int holds, const char *complaint) {
    if (holds)
        return;
    fprintf(stderr, "benchmark failed: %s\n", complaint);
    exit(EXIT_FAILURE);
}

/* The positive number in an environment variable, or `otherwise` if that is not set. */
static inline size_t count_from_environment(const char *name, size_t otherwise) {
    const char *setting = getenv(name);
    if (!setting)
        return otherwise;
    char *rest = NULL;
    long count = strtol(setting, &rest, 10);
    if (count > 0 && !*rest)
        return (size_t)count;
    fprintf(stderr, "benchmark failed: %s must be a positive number\n", name);
    exit(EXIT_FAILURE);
}

/* The most memory that the process has had resident. */
static inline double peak_bytes(void) {
    struct rusage usage;
    require(getrusage(RUSAGE_SELF, &usage) == 0, "getrusage fails");
    return 1024 * (double)usage.ru_maxrss;
}

/* To size a run by time, repeat it with more work while it is too short. It grows by steps, since
 * some runtimes slow down as their graph grows. */
static inline int is_too_short(double elapsed, double wanted) {
    return elapsed < wanted / 2;
}

static inline double growth_toward(double elapsed, double wanted) {
    return 8 * elapsed < wanted ? 8 : wanted / elapsed;
}

#ifdef RIGEL_H
static inline void must(rigel_status status) {
    if (status != RIGEL_OK)
        require(0, rigel_error_message());
}
#endif

#endif
