/* The environment, the clock, hashes, priorities and the hints that have no effect. */
#include "base/layer.h"

#include <ctype.h>

/* ---- The environment ------------------------------------------------------------------------- */

char *starpu_getenv(const char *name) {
    return getenv(name);
}

static double number_or(call_site site, const char *name, double otherwise, bool is_whole) {
    const char *text = getenv(name);
    if (!text || !*text)
        return otherwise;
    char *end;
    double value = is_whole ? (double)strtol(text, &end, 10) : strtod(text, &end);
    while (end != text && isspace((unsigned char)*end))
        end++;
    if (*end || (is_whole && (value < INT_MIN || value > INT_MAX)))
        die(site, "%s is \"%.100s\", which is no %s", name, text, is_whole ? "int" : "number");
    return value;
}

int starpu_get_env_number(const char *name) {
    return (int)number_or(UNSITED, name, -1, true);
}

int starpu_getenv_number(const char *name) {
    return (int)number_or(UNSITED, name, -1, true);
}

int starpu_get_env_number_default(const char *name, int otherwise) {
    return (int)number_or(UNSITED, name, otherwise, true);
}

int starpu_getenv_number_default(const char *name, int otherwise) {
    return (int)number_or(UNSITED, name, otherwise, true);
}

float starpu_get_env_float_default(const char *name, float otherwise) {
    return (float)number_or(UNSITED, name, (double)otherwise, false);
}

float starpu_getenv_float_default(const char *name, float otherwise) {
    return (float)number_or(UNSITED, name, (double)otherwise, false);
}

void starpu_get_version(int *major, int *minor, int *release) {
    *major = STARPU_MAJOR_VERSION;
    *minor = STARPU_MINOR_VERSION;
    *release = STARPU_RELEASE_VERSION;
}

/* ---- Time ------------------------------------------------------------------------------------ */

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

/* ---- Hashes ---------------------------------------------------------------------------------- */

uint32_t starpu_hash_crc32c_be_n(const void *input, size_t bytes, uint32_t crc) {
    const uint32_t castagnoli = 0x1edc6f41;
    for (size_t bit = 0; bit < 8 * bytes; bit++) {
        uint32_t incoming = (uint32_t)((const unsigned char *)input)[bit / 8] >> (7 - bit % 8);
        crc = crc << 1 ^ ((crc >> 31 ^ incoming) & 1) * castagnoli;
    }
    return crc;
}

uint32_t starpu_hash_crc32c_be(uint32_t input, uint32_t crc) {
    return starpu_hash_crc32c_be_n(&input, sizeof input, crc);
}

uint32_t starpu_hash_crc32c_be_ptr(void *input, uint32_t crc) {
    return starpu_hash_crc32c_be_n(&input, sizeof input, crc);
}

uint32_t starpu_hash_crc32c_string(const char *text, uint32_t crc) {
    return starpu_hash_crc32c_be_n(text, strlen(text), crc);
}

/* ---- Priorities ------------------------------------------------------------------------------ */

static _Atomic int lowest_priority = INT_MIN, highest_priority = INT_MAX;

int starpu_sched_get_min_priority(void) {
    return lowest_priority;
}

int starpu_sched_get_max_priority(void) {
    return highest_priority;
}

int starpu_sched_set_min_priority(int priority) {
    lowest_priority = priority;
    return 0;
}

int starpu_sched_set_max_priority(int priority) {
    highest_priority = priority;
    return 0;
}

/* ---- Hints for StarPU's scheduler, traces and statistics --------------------------------------
 */

struct starpu_perfmodel starpu_perfmodel_nop = {.type = STARPU_PER_ARCH};

void starpu_perfmodel_init(struct starpu_perfmodel *model) {
    model->is_init = 1;
}

void starpu_do_schedule(void) {
}

void starpu_iteration_push(unsigned long iteration) {
    (void)iteration;
}

void starpu_iteration_pop(void) {
}

void starpu_fxt_autostart_profiling(int autostart) {
    (void)autostart;
}

void starpu_fxt_start_profiling(void) {
}

void starpu_fxt_stop_profiling(void) {
}

void starpu_fxt_trace_user_event(unsigned long code) {
    (void)code;
}

void starpu_fxt_trace_user_event_string(const char *text) {
    (void)text;
}
