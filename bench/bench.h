/* What the benchmarks share. */
#ifndef RIGEL_BENCH_H
#define RIGEL_BENCH_H

#include <stdio.h>
#include <stdlib.h>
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

#ifdef RIGEL_H
static inline void must(rigel_status status) {
    if (status != RIGEL_OK)
        require(0, rigel_error_message());
}
#endif

#endif
