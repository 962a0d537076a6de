#include "tasks/job.h"

#include <sched.h>

/* ---- Jobs ------------------------------------------------------------------------------------ */

/* Two threads may both find no job. Each then makes one and tries to install it by
 * compare-and-swap, and the loser uses the winner's. The acquire load pairs with that swap, so a
 * job is seen only once it is initialised. */
struct job *job_lock(struct starpu_task *task) {
    struct job *job = __atomic_load_n(&task->starpu_private, __ATOMIC_ACQUIRE);
    if (!job) {
        struct job *made = allocate(1, sizeof *made);
        *made = (struct job){.lock = PTHREAD_MUTEX_INITIALIZER, .users = 1};
        job = __sync_val_compare_and_swap(&task->starpu_private, NULL, made);
        if (job)
            free(made);
        else
            job = made;
    }
    pthread_mutex_lock(&job->lock);
    return job;
}

void job_unlock_and_drop(struct job *job) {
    bool is_last = --job->users == 0;
    pthread_mutex_unlock(&job->lock);
    if (!is_last)
        return;
    if (job->sync_point || job->dependencies.count) {
        pthread_mutex_lock(&sync_points_lock);
        sync_point_drop(job->sync_point);
        dependencies_free(&job->dependencies);
        sync_points_unlock();
    }
    free(job);
}

/* task_submit counts the run, drops the lock while Rigel takes the task, and only then learns its
 * end and sets `published`. The task may have run by then. This waits out that gap. */
rigel_event job_latest_end(struct job *job) {
    while (job->published != job->runs) {
        pthread_mutex_unlock(&job->lock);
        sched_yield();
        pthread_mutex_lock(&job->lock);
    }
    return job->epoch == layer.epoch ? job->done : (rigel_event){0};
}

struct sync_point *job_sync_point(struct job *job, const struct starpu_task *task) {
    rigel_event latest = job->sync_point ? (rigel_event){0} : job_latest_end(job);
    pthread_mutex_lock(&sync_points_lock);
    if (!job->sync_point) {
        char name[64];
        const char *given = starpu_task_get_name((struct starpu_task *)task);
        snprintf(name, sizeof name, "the end of %.40s", given ? given : "a task");
        job->sync_point = sync_point_new(name, job->runs, latest);
    }
    return job->sync_point;
}

/* ---- Running and ending ---------------------------------------------------------------------- */

bool run_start(struct run *run, int worker) {
    bool is_first = !run->has_started;
    run->has_started = true;
    run->worker = worker;
    run_stop_blocking(run);
    pthread_mutex_lock(&run->job->lock);
    run->task->status = STARPU_TASK_RUNNING;
    pthread_mutex_unlock(&run->job->lock);
    return is_first;
}

void run_return(struct run *run, const rigel_call *call) {
    struct job *job = run->job;
    pthread_mutex_lock(&job->lock);
    job->returned = run->number;
    if (job->end_dependencies > 0) {
        if (!job->deferred_end.serial)
            require(
                AS(run->site, rigel_event_create_at, &job->deferred_end, "its end dependencies"));
        require(rigel_defer(call, job->deferred_end));
    }
    pthread_mutex_unlock(&job->lock);
}

/* ---- Waiting --------------------------------------------------------------------------------- */

int job_wait(call_site site, struct starpu_task *task) {
    struct job *job = job_lock(task);
    rigel_status status = RIGEL_OK;
    if (job->runs == 0) { /* another thread, or a callback, has yet to submit it */
        rigel_event first = sync_point_event(job_sync_point(job, task), site);
        pthread_mutex_unlock(&sync_points_lock);
        pthread_mutex_unlock(&job->lock);
        status = AS(site, rigel_wait_at, first);
        pthread_mutex_lock(&job->lock);
    }
    for (uint64_t awaited = 0; !status && awaited != job->runs;) { /* it may regenerate */
        rigel_event end = job_latest_end(job);
        awaited = job->runs;
        pthread_mutex_unlock(&job->lock);
        status = AS(site, rigel_wait_at, end);
        pthread_mutex_lock(&job->lock);
    }
    pthread_mutex_unlock(&job->lock);
    return result_of(status);
}

int check_task(call_site site, const struct starpu_task *task) {
    int error = check_up(site);
    if (!error && (!task || task->magic != STARPU_RIGEL_MAGIC))
        return refuse(site, EINVAL, "the task is NULL, was destroyed, or skipped starpu_task_init");
    return error;
}
