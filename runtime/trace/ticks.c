#include "trace/ticks.h"

#include <stdbool.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#define INTERPOLATION_TIME (100 * MICROSECOND) /* how long a stopwatch interpolates */
/* The counter's rate is measured over at least this long; until then each reading asks the
 * system. */
#define SHORTEST_BASELINE MILLISECOND

enum {
    TRIES = 4 /* a thread can lose its core between two readings */
};

/* The clock and the counter at one moment. `uncertainty` is the ticks that reading the clock
 * took. */
struct reading {
    nanos time;
    uint64_t ticks, uncertainty;
};

static nanos wall_offset; /* the wall clock minus the monotonic one */
static struct reading first;
static bool is_steady; /* the counter's rate does not follow the core's frequency */

static bool counter_is_steady(void) {
#if defined(__x86_64__)
    enum {
        INVARIANT_TSC = 1 << 8
    };
    unsigned a, b, c, d;
    return __get_cpuid(0x80000007, &a, &b, &c, &d) && (d & INVARIANT_TSC);
#else
    return ticks_now() != 0;
#endif
}

static struct reading read_both(void) {
    uint64_t before = ticks_now();
    nanos time = clock_now();
    uint64_t uncertainty = ticks_now() - before;
    return (struct reading){time, before + uncertainty / 2, uncertainty};
}

void ticks_open(void) {
    is_steady = counter_is_steady();
    nanos least_uncertainty = FOREVER;
    for (int i = 0; i < TRIES; i++) {
        struct timespec wall;
        struct reading reading = read_both();
        clock_gettime(CLOCK_REALTIME, &wall);
        nanos uncertainty = clock_now() - reading.time;
        if (i == 0 || reading.uncertainty < first.uncertainty)
            first = reading;
        if (uncertainty < least_uncertainty)
            wall_offset = wall.tv_sec * SECOND + wall.tv_nsec - (reading.time + uncertainty / 2);
        least_uncertainty = MIN(least_uncertainty, uncertainty);
    }
}

nanos ticks_from_clock(nanos time) {
    return time + wall_offset;
}

nanos stopwatch_set(struct stopwatch *watch) {
    struct reading now = is_steady ? read_both() : (struct reading){.time = clock_now()};
    *watch = (struct stopwatch){.set_at = ticks_from_clock(now.time), .ticks_then = now.ticks};
    if (now.ticks <= first.ticks || now.time - first.time < SHORTEST_BASELINE)
        return watch->set_at;
    double tick = (double)(now.time - first.time) / (double)(now.ticks - first.ticks);
    /* If the reading was interrupted, `good_for` stays 0 and the next one asks the system again. */
    if ((double)now.uncertainty * tick < (double)MICROSECOND) {
        watch->rate = (uint64_t)(tick * 0x1p32);
        watch->good_for = (uint64_t)((double)INTERPOLATION_TIME / tick);
    }
    return watch->set_at;
}
