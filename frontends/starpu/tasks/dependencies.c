#include "tasks/dependencies.h"

#include "base/frame.h"
#include "base/internal_task.h"
#include "tasks/job.h"

static void require_task(call_site site, const struct starpu_task *task) {
    if (check_task(site, task) || !task)
        starpu_rigel_die(NULL);
}

/* Makes a dependency on the task, in a list of its own, so that the caller can lock the other job
 * afterwards. */
static struct dependencies dependency_on(call_site site, struct starpu_task *task) {
    struct dependencies one = {0};
    require_task(site, task);
    struct job *job = job_lock(task);
    job->users++; /* job_sync_point may drop the lock, and the task may end meanwhile */
    dependencies_add(&one, job_sync_point(job, task), site);
    pthread_mutex_unlock(&sync_points_lock);
    job_unlock_and_drop(job);
    return one;
}

void starpu_task_declare_deps_array_at(call_site site, struct starpu_task *task, unsigned count,
                                       struct starpu_task *after[]) {
    require_task(site, task);
    for (unsigned i = 0; i < count; i++) {
        struct dependencies one = dependency_on(site, after[i]);
        struct job *job = job_lock(task);
        if (job->returned != job->runs && !task->regenerate &&
            !(this_frame && this_frame->task == task))
            die(site, "the task was submitted already; declare its dependencies before that");
        dependencies_append(&job->dependencies, *one.at);
        pthread_mutex_unlock(&job->lock);
        free(one.at);
    }
}

void declare_list(call_site site, declarer *declare, struct starpu_task *task, unsigned count,
                  va_list list) {
    for (unsigned i = 0; i < count; i++)
        declare(site, task, 1, (struct starpu_task *[]){va_arg(list, struct starpu_task *)});
}

/* ---- Ends ------------------------------------------------------------------------------------ */

void starpu_task_end_dep_add_at(call_site site, struct starpu_task *task, int count) {
    require_task(site, task);
    struct job *job = job_lock(task);
    job->end_dependencies += count;
    layer.blockers += count;
    pthread_mutex_unlock(&job->lock);
}

/* Releases one end dependency. The caller has the job's lock and one of its `users`, and gives up
 * both. */
static void release_end(call_site site, struct job *job, rigel_status status) {
    if (job->end_dependencies <= 0)
        die(site, "the task has no end dependency left");
    rigel_event end = {0};
    layer.blockers--;
    if (--job->end_dependencies == 0 || status) {
        end = job->deferred_end;
        job->deferred_end = (rigel_event){0};
    }
    job_unlock_and_drop(job);
    if (end.serial)
        require(AS(site, rigel_event_signal_at, end, status));
}

void starpu_task_end_dep_release_at(call_site site, struct starpu_task *task) {
    require_task(site, task);
    struct job *job = job_lock(task);
    job->users++;
    release_end(site, job, RIGEL_OK);
}

static void on_dependency_end(void *arg, rigel_status status) {
    struct job *job = arg;
    pthread_mutex_lock(&job->lock);
    release_end((call_site){.call = "starpu_task_declare_end_deps"}, job, status);
}

void starpu_task_declare_end_deps_array_at(call_site site, struct starpu_task *task, unsigned count,
                                           struct starpu_task *after[]) {
    require_task(site, task);
    for (unsigned i = 0; i < count; i++) {
        struct dependencies one = dependency_on(site, after[i]);
        struct events end = {0};
        pthread_mutex_lock(&sync_points_lock);
        dependencies_advance(&one, &end);
        dependencies_free(&one);
        sync_points_unlock();

        struct job *job = job_lock(task);
        job->end_dependencies++;
        layer.blockers++;
        job->users++;
        pthread_mutex_unlock(&job->lock);
        require(submit_empty(site, &(rigel_task){.after = end.count ? end.at : NULL,
                                                 .after_count = end.count,
                                                 .callback = on_dependency_end,
                                                 .callback_arg = job}));
        free(end.at);
    }
}
