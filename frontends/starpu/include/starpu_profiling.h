/* Times and counts, kept while profiling is on. Times run from starpu_init. */
#include <starpu.h>

#ifndef RIGEL_STARPU_PROFILING_H
#define RIGEL_STARPU_PROFILING_H

STARPU_RIGEL_BEGIN

#define STARPU_PROFILING_DISABLE 0
#define STARPU_PROFILING_ENABLE 1

/* Rigel has no stages between submit and start: the push is at submit, the pop and the fetch are at
 * the start, and the release is at the end. */
struct starpu_profiling_task_info {
    struct timespec submit_time;
    struct timespec push_start_time;
    struct timespec push_end_time;
    struct timespec pop_start_time;
    struct timespec pop_end_time;
    struct timespec acquire_data_start_time;
    struct timespec acquire_data_end_time;
    struct timespec start_time;
    struct timespec end_time;
    struct timespec release_data_start_time;
    struct timespec release_data_end_time;
    struct timespec callback_start_time;
    struct timespec callback_end_time;
    int workerid;
    uint64_t used_cycles; /* these three stay 0 */
    uint64_t stall_cycles;
    double energy_consumed;
};

struct starpu_profiling_worker_info {
    struct timespec start_time;
    struct timespec total_time;
    struct timespec executing_time;
    struct timespec sleeping_time; /* all the rest */
    int executed_tasks;
    uint64_t used_cycles; /* these three stay 0 */
    uint64_t stall_cycles;
    double energy_consumed;
    double flops;
};

struct starpu_profiling_bus_info {
    struct timespec start_time;
    struct timespec total_time;
    long long transferred_bytes;
    int transfer_count;
};

/* Gives the earlier status. Turning it on clears the counts, as starpu_profiling_init does. */
int starpu_profiling_status_set(int status);
int starpu_profiling_status_get(void);
void starpu_profiling_init(void);

/* These two give what has happened since they were last called. `info` may be NULL. */
int starpu_profiling_worker_get_info(int worker, struct starpu_profiling_worker_info *info);
int starpu_bus_get_profiling_info(int bus, struct starpu_profiling_bus_info *info);

/* Each device has a bus from main memory and one back. Copies between devices count on both. */
int starpu_bus_get_count(void);
int starpu_bus_get_id(int from_node, int to_node);
int starpu_bus_get_src(int bus);
int starpu_bus_get_dst(int bus);

/* They print to stderr if STARPU_BUS_STATS or STARPU_WORKER_STATS is set. */
void starpu_profiling_bus_helper_display_summary(void);
void starpu_profiling_worker_helper_display_summary(void);

double starpu_timing_timespec_to_us(const struct timespec *time);
double starpu_timing_timespec_delay_us(const struct timespec *start, const struct timespec *end);

void starpu_timespec_clear(struct timespec *time);
void starpu_timespec_add(const struct timespec *a, const struct timespec *b, struct timespec *sum);
void starpu_timespec_sub(const struct timespec *a, const struct timespec *b,
                         struct timespec *difference);
void starpu_timespec_accumulate(struct timespec *sum, const struct timespec *term);
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define starpu_timespec_cmp(a, b, OPERATOR) (starpu_timing_timespec_delay_us(b, a) OPERATOR 0)

STARPU_RIGEL_END

#endif
