/* StarPU's profiling counters: what each worker and bus has done since the program last asked.
 *
 * Workers add to their own counters while profiling is on, and any thread reads and resets them.
 * Each worker's counters have a lock, and the buses share one. */
#ifndef RIGEL_STARPU_BASE_PROFILING_H
#define RIGEL_STARPU_BASE_PROFILING_H

#include "base/layer.h"

static inline bool is_profiling(void) {
    return atomic_load_explicit(&layer.is_profiling, memory_order_relaxed);
}

struct timespec timespec_of(double microseconds);

void profiling_count_task(int worker, double microseconds, double flops);

#endif
