/* Time in nanoseconds, by the monotonic clock. */
#ifndef RIGEL_BASE_CLOCK_H
#define RIGEL_BASE_CLOCK_H

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef int64_t nanos;

#define MICROSECOND ((nanos)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define FOREVER INT64_MAX

static inline nanos clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline struct timespec clock_timespec(nanos duration) {
    return (struct timespec){.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};
}

/* Not through nanosleep, which is a cancellation point: a thread that is cancelled while it waits
 * for a lock would leave its stack linked into Rigel's lists. */
static inline void clock_sleep(nanos duration) {
    struct timespec left = clock_timespec(duration);
    while (syscall(SYS_nanosleep, &left, &left) != 0 && duration > 0) {
    }
}

#endif
