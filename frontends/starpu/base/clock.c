/* StarPU's clock, arithmetic on times, and sleeping. Any thread may call these; there is no
 * state. */
#include "base/layer.h"

double starpu_timing_timespec_to_us(const struct timespec *time) {
    return 1e6 * (double)time->tv_sec + 1e-3 * (double)time->tv_nsec;
}

double starpu_timing_timespec_delay_us(const struct timespec *start, const struct timespec *end) {
    return 1e6 * (double)(end->tv_sec - start->tv_sec) +
           1e-3 * (double)(end->tv_nsec - start->tv_nsec);
}

static struct timespec normalised(time_t seconds, long nanoseconds) {
    const long second = 1000000000;
    long carry = (nanoseconds >= second) - (nanoseconds < 0);
    return (struct timespec){seconds + carry, nanoseconds - carry * second};
}

void starpu_timespec_clear(struct timespec *time) {
    *time = (struct timespec){0};
}

void starpu_timespec_add(const struct timespec *a, const struct timespec *b, struct timespec *sum) {
    *sum = normalised(a->tv_sec + b->tv_sec, a->tv_nsec + b->tv_nsec);
}

void starpu_timespec_sub(const struct timespec *a, const struct timespec *b,
                         struct timespec *difference) {
    *difference = normalised(a->tv_sec - b->tv_sec, a->tv_nsec - b->tv_nsec);
}

void starpu_timespec_accumulate(struct timespec *sum, const struct timespec *term) {
    starpu_timespec_add(sum, term, sum);
}

double starpu_timing_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return starpu_timing_timespec_to_us(&now) - layer.started_at;
}

static void sleep_for(double seconds) {
    if (!(seconds > 0))
        return;
    struct timespec left = {.tv_sec = (time_t)STARPU_MIN(seconds, 1e9)};
    left.tv_nsec = (long)(1e9 * STARPU_MIN(seconds - (double)left.tv_sec, 0.999999999));
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

void starpu_sleep(float seconds) {
    sleep_for((double)seconds);
}

void starpu_usleep(float microseconds) {
    sleep_for(1e-6 * (double)microseconds);
}
