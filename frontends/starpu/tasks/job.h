/* The layer's side of a starpu_task. A job is made when first needed and lasts as long as the task.
 * A run is one submission of it. Runs can overlap, since a run's callback may still be pending when
 * its successors resubmit the task.
 *
 * Submitters, workers, callbacks and waiting threads all use a job, under its lock. The last of its
 * `users` frees it. A run belongs to its submitter, then to its worker, and then to the callback of
 * its end. */
#ifndef RIGEL_STARPU_TASKS_JOB_H
#define RIGEL_STARPU_TASKS_JOB_H

#include "base/descriptor.h"
#include "data/handle.h"
#include "tasks/tags.h"

struct job {
    pthread_mutex_t lock; /* protects all the fields */
    unsigned users;       /* the task, its runs, and calls that are under way */
    unsigned epoch;       /* in which `done` was made */
    unsigned long id;     /* 0 until it is asked for */
    /* Runs are numbered from 1. These are the latest to have been submitted, to have its `done`
     * stored, to have returned from its body, and to have ended. */
    uint64_t runs, published, returned, ended;
    unsigned open_runs;      /* those whose end has not been handled completely */
    rigel_event done;        /* the end of the `published` run */
    bool is_to_be_destroyed; /* by the last open run */
    bool is_cleaned;         /* starpu_task_clean has run, so the task may be gone */
    bool owns_profiling_info;
    bool has_tag;
    starpu_tag_t tag;

    int end_dependencies;
    rigel_event deferred_end; /* set while the body has returned and end dependencies remain */

    struct sync_point *sync_point; /* its end; NULL until something needs that */
    struct dependencies dependencies;
};

struct run {
    struct descriptor *descriptor;
    struct starpu_task *task;
    struct job *job;
    uint64_t number;
    call_site site;
    /* A copy, since the program may free the codelet before the callback runs: an unregister waits
     * for the body only. */
    void (*codelet_callback)(void *);
    struct sync_point *tag; /* of a task that regenerates */
    struct tag_use tag_use;
    bool is_blocker;              /* it counts in `layer.blockers` */
    bool picks_implementation;    /* can_execute chooses one on the worker */
    bool wants_host;              /* some operand must be in main memory */
    bool has_started, was_popped; /* so that each prologue runs only once */
    int worker;
};

/* A body's argument starts with a pointer to its run. If that is NULL, the task was inserted and
 * the argument is the descriptor itself. */
static inline const struct descriptor *descriptor_of(const rigel_call *call) {
    const struct run *run = *(struct run *const *)call->arg;
    return run ? run->descriptor : call->arg;
}

/* An inserted task does not keep its file and line. */
static inline call_site site_of(const struct descriptor *descriptor) {
    return descriptor->run ? descriptor->run->site : (call_site){.call = "starpu_task_insert"};
}

/* Gives 0, or a negative errno and a report if the program cannot use the task. */
int check_task(call_site site, const struct starpu_task *task);

/* Finds or makes the task's job, and takes its lock. */
struct job *job_lock(struct starpu_task *task);
/* Drops the lock and one of the `users`, which may free the job. */
void job_unlock_and_drop(struct job *job);

/* The sync point of a locked job, which is made now if need be. It may drop the job's lock
 * meanwhile, as job_latest_end does. It returns with the sync points' lock held too. */
struct sync_point *job_sync_point(struct job *job, const struct starpu_task *task);

/* Waits for the task's last run, and for its first submit if need be. Gives 0 or a negative errno,
 * and does not destroy the task. */
int job_wait(call_site site, struct starpu_task *task);

/* A worker calls these before and after the task's function. The first returns true only the first
 * time for a run. The second defers the task's end if it has end dependencies. */
bool run_start(struct run *run, int worker);
void run_return(struct run *run, const rigel_call *call);

/* The end of the latest run of a locked job. It may drop the lock meanwhile. */
rigel_event job_latest_end(struct job *job);

/* Takes the run out of `layer.blockers`, if it is counted there. */
static inline void run_stop_blocking(struct run *run) {
    if (run->is_blocker)
        layer.blockers--;
    run->is_blocker = false;
}

#endif
