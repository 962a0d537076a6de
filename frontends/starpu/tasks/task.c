/* Making and destroying a starpu_task, and asking about it.
 *
 * Any thread may call these. A task is never freed while it has an open run: starpu_task_destroy
 * then only marks the job, and the last run to end destroys the task. */
#include "base/frame.h"
#include "tasks/job.h"

void starpu_task_init(struct starpu_task *task) {
    *task = (struct starpu_task)STARPU_TASK_INITIALIZER;
}

struct starpu_task *starpu_task_create(void) {
    struct starpu_task *task = reallocate(NULL, 1, sizeof *task);
    starpu_task_init(task);
    task->destroy = 1;
    return task;
}

struct starpu_task *starpu_task_dup(struct starpu_task *task) {
    struct starpu_task *copy = HEAP_COPY(*task);
    size_t count = task->cl ? STARPU_TASK_GET_NBUFFERS(task) : 0;
    copy->dyn_handles = duplicate(task->dyn_handles, count, sizeof *task->dyn_handles);
    copy->dyn_modes = duplicate(task->dyn_modes, count, sizeof *task->dyn_modes);
    copy->dyn_interfaces = NULL;
    copy->profiling_info = NULL;
    copy->starpu_private = NULL;
    copy->status = STARPU_TASK_INIT;
    return copy;
}

void starpu_task_clean(struct starpu_task *task) {
    if (task->starpu_private) {
        struct job *job = job_lock(task);
        if (job->open_runs && !this_frame && layer_is_up()) { /* its callback may be pending */
            pthread_mutex_unlock(&job->lock);
            job_wait(UNSITED, task);
            pthread_mutex_lock(&job->lock);
        }
        if (job->returned != job->runs && layer_is_up())
            die(UNSITED, "the task has not run yet");
        if (job->has_tag) {
            pthread_mutex_lock(&sync_points_lock);
            tag_forget_task(job->tag, task);
            pthread_mutex_unlock(&sync_points_lock);
        }
        if (job->owns_profiling_info) {
            free(task->profiling_info);
            task->profiling_info = NULL;
        }
        job->is_cleaned = true;
        task->starpu_private = NULL;
        job_unlock_and_drop(job);
    }
    free(task->dyn_handles);
    free(task->dyn_modes);
    task->dyn_handles = NULL;
    task->dyn_modes = NULL;
}

void starpu_task_destroy(struct starpu_task *task) {
    if (task->starpu_private) {
        struct job *job = job_lock(task);
        bool is_in_use = job->is_to_be_destroyed = job->open_runs > 0;
        pthread_mutex_unlock(&job->lock);
        if (is_in_use)
            return;
    } else if (this_frame && this_frame->task == task && task->status == STARPU_TASK_RUNNING) {
        return; /* made by current_task.c, which destroys it when the body returns */
    }
    starpu_task_clean(task);
    free(task->cl_arg_free ? task->cl_arg : NULL);
    free(task->callback_arg_free ? task->callback_arg : NULL);
    free(task->epilogue_callback_arg_free ? task->epilogue_callback_arg : NULL);
    free(task->prologue_callback_arg_free ? task->prologue_callback_arg : NULL);
    free(task->prologue_callback_pop_arg_free ? task->prologue_callback_pop_arg : NULL);
    task->magic = 0;
    free(task);
}

void starpu_task_set_destroy(struct starpu_task *task) {
    struct job *job = job_lock(task);
    bool was_submitted = job->runs > 0;
    pthread_mutex_unlock(&job->lock);
    if (was_submitted)
        starpu_task_destroy(task);
    else
        task->destroy = 1;
}

int starpu_task_finished(struct starpu_task *task) {
    struct job *job = job_lock(task);
    bool is_finished = job->runs > 0 && job->open_runs == 0;
    pthread_mutex_unlock(&job->lock);
    return is_finished;
}

unsigned long starpu_task_get_job_id(struct starpu_task *task) {
    static _Atomic unsigned long last_id;
    struct job *job = job_lock(task);
    if (!job->id)
        job->id = ++last_id;
    unsigned long id = job->id;
    pthread_mutex_unlock(&job->lock);
    return id;
}

uint32_t starpu_task_data_footprint(struct starpu_task *task) {
    uint32_t hash = 0;
    for (unsigned i = 0; task->cl && i < STARPU_TASK_GET_NBUFFERS(task); i++) {
        data_record *handle = STARPU_TASK_GET_HANDLE(task, i);
        if (STARPU_TASK_GET_MODE(task, i) & (STARPU_NOFOOTPRINT | STARPU_NONE))
            continue;
        require_handle(UNSITED, handle);
        hash = starpu_hash_crc32c_be((uint32_t)handle->ops->interfaceid, hash);
        if (handle->ops->footprint)
            hash = starpu_hash_crc32c_be(handle->ops->footprint(handle), hash);
    }
    return hash;
}
