/* The time of a trace: the monotonic clock, set to the wall clock at the start, so that the traces
 * of different processes line up.
 *
 * Reading the processor's counter costs a fraction of asking the system. Each stopwatch does ask
 * every 100 us and only interpolates in between, so it cannot drift. */
#ifndef RIGEL_TRACE_TICKS_H
#define RIGEL_TRACE_TICKS_H

#include "base/clock.h"
#include "base/compiler.h"

/* A clock for one thread at a time. It starts zeroed. */
struct stopwatch {
    nanos set_at;        /* the trace's time when the system was last asked */
    uint64_t ticks_then; /* the counter at that time */
    uint64_t good_for;   /* the ticks until it must ask again */
    uint64_t rate;       /* nanoseconds for 2^32 ticks */
};

void ticks_open(void);

/* Converts a time of clock_now to the trace's time. */
nanos ticks_from_clock(nanos time);

/* Asks the system for the time, restarts the stopwatch from there, and returns the time. */
nanos stopwatch_set(struct stopwatch *watch);

static inline uint64_t ticks_now(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

static inline nanos stopwatch_read(struct stopwatch *watch) {
    uint64_t ticks = ticks_now() - watch->ticks_then;
    return likely(ticks < watch->good_for) ? watch->set_at + (nanos)(ticks * watch->rate >> 32)
                                           : stopwatch_set(watch);
}

#endif
