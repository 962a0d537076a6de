#include "trace/ticks.h"

#include <stdbool.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#define GOOD_TIME (100 * MICROSECOND)
#define SHORTEST_BASELINE MILLISECOND /* for the rate; until then the system is asked each time */

enum {
    TRIES = 4 /* a thread can lose its core between two readings */
};

struct reading {
    nanos time;
    uint64_t ticks, doubt;
};

static nanos wall_offset;
static struct reading first;
static bool is_steady;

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
    uint64_t doubt = ticks_now() - before;
    return (struct reading){time, before + doubt / 2, doubt};
}

void ticks_open(void) {
    is_steady = counter_is_steady();
    nanos least_doubt = FOREVER;
    for (int i = 0; i < TRIES; i++) {
        struct timespec wall;
        struct reading reading = read_both();
        clock_gettime(CLOCK_REALTIME, &wall);
        nanos doubt = clock_now() - reading.time;
        if (i == 0 || reading.doubt < first.doubt)
            first = reading;
        if (doubt < least_doubt)
            wall_offset = wall.tv_sec * SECOND + wall.tv_nsec - (reading.time + doubt / 2);
        least_doubt = MIN(least_doubt, doubt);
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
    if ((double)now.doubt * tick < (double)MICROSECOND) {
        watch->rate = (uint64_t)(tick * 0x1p32);
        watch->good_for = (uint64_t)((double)GOOD_TIME / tick);
    }
    return watch->set_at;
}
