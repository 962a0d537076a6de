/* What a task's body tells the profiling counters. */
#ifndef RIGEL_STARPU_BASE_PROFILING_H
#define RIGEL_STARPU_BASE_PROFILING_H

#include "base/layer.h"

static inline bool is_profiling(void) {
    return atomic_load_explicit(&layer.is_profiling, memory_order_relaxed);
}

struct timespec timespec_of(double microseconds);

void profiling_count_task(int worker, double microseconds, double flops);

#endif
