/* The layer's side of a starpu_task. A job lasts as long as the task, and a run is one submission.
 * A run's callback may still be pending when its successors resubmit the task, so runs overlap. */
#ifndef RIGEL_STARPU_TASKS_JOB_H
#define RIGEL_STARPU_TASKS_JOB_H

#include "base/descriptor.h"
#include "data/handle.h"
#include "tasks/tags.h"

struct job {
    pthread_mutex_t lock; /* all of these */
    unsigned users;       /* the task, its runs, and calls that are under way */
    unsigned epoch;
    unsigned long id;                          /* 0 until it is asked for */
    uint64_t runs, published, returned, ended; /* the latest run to have got that far */
    unsigned open_runs;
    rigel_event done;        /* of the `published` run */
    bool is_to_be_destroyed; /* the last open run destroys the task */
    bool is_cleaned;         /* the task may be gone */
    bool owns_profiling_info;
    bool has_tag;
    starpu_tag_t tag;

    int end_dependencies;
    rigel_event deferred_end; /* while the body has returned and they are not all released */

    struct sync_point *sync_point; /* NULL until another task depends on it */
    struct dependencies dependencies;
};

struct run {
    struct descriptor *descriptor;
    struct starpu_task *task;
    struct job *job;
    uint64_t number;
    call_site site;
    /* The codelet may be gone by the task's end: an unregister does not wait that long. */
    void (*codelet_callback)(void *);
    struct sync_point *tag; /* of a task that regenerates */
    struct tag_use tag_use;
    bool is_blocker;           /* see `layer.obstacles` */
    bool picks_implementation; /* of implementations */
    bool wants_host;
    bool has_started, was_popped; /* these three: the worker's */
    int worker;
};

/* The argument of a body starts with a pointer to its run. Without one it is the packet itself. */
static inline const struct descriptor *descriptor_of(const rigel_call *call) {
    const struct run *run = *(struct run *const *)call->arg;
    return run ? run->descriptor : call->arg;
}

/* An inserted task does not keep its file and line. */
static inline call_site site_of(const struct descriptor *descriptor) {
    return descriptor->run ? descriptor->run->site : (call_site){.call = "starpu_task_insert"};
}

/* 0, or a negative errno and a report if the program cannot use the task. */
int check_task(call_site site, const struct starpu_task *task);

/* Finds or makes the task's job, and takes its lock. */
struct job *job_lock(struct starpu_task *task);
/* Drops the lock, and one user. */
void job_unlock_and_drop(struct job *job);

/* The milestone of a locked job. It takes the milestones' lock, and keeps it. */
struct sync_point *job_sync_point(struct job *job, const struct starpu_task *task);

/* Gives 0 or a negative errno, and does not destroy the task. */
int job_wait(call_site site, struct starpu_task *task);

/* Around the body. The first says whether this is its first call. */
bool run_start(struct run *run, int worker);
void run_return(struct run *run, const rigel_call *call);

rigel_event job_latest_end(struct job *job);

void run_stop_blocking(struct run *run);

#endif
