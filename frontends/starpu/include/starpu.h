/* StarPU's programming interface, on Rigel. docs/starpu.md says what differs and what is missing.
 *
 * A call that returns an int prints the report of a failure and returns a negative errno. Any other
 * call prints it and ends the program with a non-zero status, and so does a certain deadlock.
 */
#ifndef RIGEL_STARPU_H
#define RIGEL_STARPU_H

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include <hwloc.h>

#include <starpu_config.h>
#include <starpu_rigel_missing.h>
#include <starpu_rigel_site.h>
#include <starpu_rigel_unload.h>

/* Each group needs those above it. */
#include <starpu_util.h>

#include <starpu_data.h>
#include <starpu_hash.h>
#include <starpu_rand.h>
#include <starpu_stdlib.h>
#include <starpu_thread.h>
#include <starpu_thread_util.h>
#include <starpu_worker.h>

#include <starpu_bound.h>
#include <starpu_cublas.h>
#include <starpu_cuda.h>
#include <starpu_data_filters.h>
#include <starpu_data_interfaces.h>
#include <starpu_disk.h>
#include <starpu_fxt.h>
#include <starpu_helper.h>
#include <starpu_perfmodel.h>
#include <starpu_profiling.h>
#include <starpu_task.h>

#include <starpu_parallel_worker.h>
#include <starpu_sched_ctx.h>
#include <starpu_scheduler.h>
#include <starpu_task_dep.h>
#include <starpu_task_list.h>
#include <starpu_task_util.h>

STARPU_RIGEL_BEGIN

struct starpu_sched_policy;

/* A count of -1 means the default. Fields without a comment are accepted and have no effect. */
struct starpu_conf {
    int magic; /* set by starpu_conf_init */
    int will_use_mpi;
    const char *sched_policy_name;             /* STARPU_SCHED */
    struct starpu_sched_policy *sched_policy;  /* must be NULL */
    int precedence_over_environment_variables; /* over the STARPU_ ones; a RIGEL_ one still wins */
    int ncpus;                                 /* STARPU_NCPU */
    int reserve_ncpus;                         /* STARPU_RESERVE_NCPU */
    int ncuda;                                 /* STARPU_NCUDA */
    int nhip;
    int nopencl;
    int nmax_fpga;
    int nmic;
    int nmpi_ms;
    int ntcpip_ms;
    unsigned use_explicit_workers_bindid; /* pins each CPU worker to a logical hardware thread */
    unsigned workers_bindid[STARPU_NMAXWORKERS];
    unsigned use_explicit_workers_cuda_gpuid; /* STARPU_WORKERS_CUDAID */
    unsigned workers_cuda_gpuid[STARPU_NMAXWORKERS];
    unsigned use_explicit_workers_hip_gpuid;
    unsigned workers_hip_gpuid[STARPU_NMAXWORKERS];
    unsigned use_explicit_workers_opencl_gpuid;
    unsigned workers_opencl_gpuid[STARPU_NMAXWORKERS];
    int bus_calibrate;
    int calibrate;
    int data_locality_enforce;
    int single_combined_worker;
    int disable_asynchronous_copy;
    int disable_asynchronous_cuda_copy;
    int disable_asynchronous_hip_copy;
    int disable_asynchronous_opencl_copy;
    int enable_map;
    uint64_t trace_buffer_size;
    int global_sched_ctx_min_priority; /* these two: what STARPU_MIN_PRIO and STARPU_MAX_PRIO give
                                        */
    int global_sched_ctx_max_priority;
    int catch_signals;
    unsigned start_perf_counter_collection;
    unsigned driver_spinning_backoff_min;
    unsigned driver_spinning_backoff_max;
};

int starpu_conf_init(struct starpu_conf *conf);
int starpu_conf_noworker(struct starpu_conf *conf);

/* It does nothing, but its name is what the linker says if it is given the real StarPU. */
void starpu_headers_are_rigels_so_link_rigels_library_and_not_the_real_starpu(void);
#define STARPU_RIGEL_FIRST_CALL(...)                                             \
    (starpu_headers_are_rigels_so_link_rigels_library_and_not_the_real_starpu(), \
     STARPU_RIGEL_CALL(__VA_ARGS__))

/* Calls nest. -ENODEV without any worker, and -EINVAL for a bad setting. */
STARPU_RIGEL_SITED(int, starpu_init, struct starpu_conf *conf);
#define starpu_init(...) STARPU_RIGEL_FIRST_CALL(starpu_init, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_initialize, struct starpu_conf *conf, int *argc, char ***argv);
#define starpu_initialize(...) STARPU_RIGEL_FIRST_CALL(starpu_initialize, __VA_ARGS__)
STARPU_RIGEL_SITED_VOID(void, starpu_shutdown);
#define starpu_shutdown() STARPU_RIGEL_CALL_VOID(starpu_shutdown)

int starpu_is_initialized(void);
void starpu_wait_initialized(void);

/* No task starts between these two, and those that have started go on. Calls nest. */
STARPU_RIGEL_SITED_VOID(void, starpu_pause);
#define starpu_pause() STARPU_RIGEL_CALL_VOID(starpu_pause)
STARPU_RIGEL_SITED_VOID(void, starpu_resume);
#define starpu_resume() STARPU_RIGEL_CALL_VOID(starpu_resume)
int starpu_is_paused(void);

void starpu_topology_print(FILE *output);
/* The summaries of starpu_profiling.h. */
void starpu_display_stats(void);
void starpu_get_version(int *major, int *minor, int *release);

/* Always 0: the conf's fields for these have no effect. */
int starpu_asynchronous_copy_disabled(void);
int starpu_asynchronous_cuda_copy_disabled(void);
int starpu_asynchronous_opencl_copy_disabled(void);

STARPU_RIGEL_END

#endif
