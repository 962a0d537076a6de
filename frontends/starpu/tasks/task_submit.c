#include "tasks/task_submit.h"

#include "base/frame.h"
#include "base/internal_task.h"
#include "base/profiling.h"
#include "base/sites.h"
#include "data/unregister.h"
#include "tasks/job.h"
#include "tasks/pause.h"
#include "tasks/submit.h"
#include "tasks/tag_gate.h"
#include "tasks/worker_order.h"

_Thread_local bool submits_nowhere;

static void (*callback_of(const struct run *run))(void *) {
    return run->task->callback_func ? run->task->callback_func : run->codelet_callback;
}

static void call_back(const struct run *run, void (*callback)(void *)) {
    struct starpu_task *task = run->task;
    struct starpu_profiling_task_info *info = is_profiling() ? task->profiling_info : NULL;
    int here = rigel_this_cpu_worker();
    struct frame frame = {.task = task, .worker = here >= 0 ? here : run->worker};
    if (info)
        info->callback_start_time = timespec_of(starpu_timing_now());
    frame_run(&frame, callback, task->callback_arg);
    if (info)
        info->callback_end_time = timespec_of(starpu_timing_now());
}

static void free_run(struct run *run) {
    run_stop_blocking(run);
    free(run->descriptor);
    free(run);
}

/* Each step tests the job again, since the callback may have cleaned or resubmitted the task. */
static void on_end(void *arg, rigel_status status) {
    struct run *run = arg;
    struct job *job = run->job;
    struct starpu_task *task = run->task;
    if (run->tag)
        tag_finish(run->site, run->tag, status);
    pthread_mutex_lock(&job->lock);
    job->returned = STARPU_MAX(job->returned, run->number);
    job->ended = STARPU_MAX(job->ended, run->number);
    void (*callback)(void *) = job->is_cleaned ? NULL : callback_of(run);
    if (!job->is_cleaned && job->runs == run->number)
        task->status = STARPU_TASK_FINISHED;
    if (callback && status != RIGEL_ECANCELED) {
        pthread_mutex_unlock(&job->lock);
        if (status) /* calling it would claim a success, and skipping it could hang */
            die(run->site, "the task's callback cannot be told of this: %s", rigel_error_message());
        call_back(run, callback);
        pthread_mutex_lock(&job->lock);
    }
    if (!job->is_cleaned && job->runs == run->number && task->regenerate && !status) {
        pthread_mutex_unlock(&job->lock);
        die_if(task_submit(run->site, task, NULL));
        pthread_mutex_lock(&job->lock);
    }
    if (!job->is_cleaned && job->runs == run->number && task->detach && task->destroy &&
        !task->synchronous)
        job->is_to_be_destroyed = true;
    bool destroys = --job->open_runs == 0 && job->is_to_be_destroyed && !job->is_cleaned;
    job_unlock_and_drop(job);
    if (destroys)
        starpu_task_destroy(task);
    free_run(run);
}

/* ---- Submitting ------------------------------------------------------------------------------ */

static int count_operands(call_site site, const struct starpu_task *task, size_t *count) {
    const struct starpu_codelet *cl = task->cl;
    int given = !cl ? 0 : cl->nbuffers == STARPU_VARIABLE_NBUFFERS ? task->nbuffers : cl->nbuffers;
    if (given < 0)
        return refuse(site, EINVAL, "nbuffers is %d", given);
    if (given > STARPU_NMAXBUFS &&
        !(task->dyn_handles &&
          (task->dyn_modes || (cl->dyn_modes && cl->nbuffers != STARPU_VARIABLE_NBUFFERS))))
        return refuse(site, EINVAL,
                      "%d handles need dyn_handles and dyn_modes; only %d fit without", given,
                      STARPU_NMAXBUFS);
    *count = (size_t)given;
    return 0;
}

static struct operand operand_of(const struct starpu_task *task, size_t index, bool runs_nowhere) {
    struct operand operand = {
        .handle = STARPU_TASK_GET_HANDLE(task, index),
        .mode = STARPU_TASK_GET_MODE(task, index),
        .is_on_host = layer.devices && codelet_node(task->cl, index) == STARPU_MAIN_RAM,
        .bypasses =
            !task->sequential_consistency ||
            (task->handles_sequential_consistency && !task->handles_sequential_consistency[index])};
    const data_record *handle = operand.handle;
    /* A task without a function writes nothing, so the old contents must be fetched and kept. */
    if (runs_nowhere && (operand.mode & STARPU_W) && handle && !handle->whole &&
        !handle->view_count && !(handle_flags(handle) & IS_UNINITIALIZED) &&
        (!handle->is_distributed || has_contents(handle->rigel))) /* a flush empties a copy */
        operand.mode |= STARPU_R;
    return operand;
}

static struct run *make_run(call_site site, struct starpu_task *task, size_t count,
                            bool *bypasses) {
    bool runs_nowhere = codelet_runs_nowhere(task->cl, task);
    struct run *run = allocate(1, sizeof *run);
    *run = (struct run){.descriptor =
                            allocate(1, sizeof(struct descriptor) + count * sizeof(struct operand)),
                        .task = task,
                        .site = site_keep(site),
                        .codelet_callback = codelet_callback_of(task),
                        .picks_implementation = !runs_nowhere && task->cl->can_execute,
                        .worker = -1};
    *run->descriptor = (struct descriptor){
        .run = run, .cl = runs_nowhere ? NULL : task->cl, .priority = task->priority};
    for (size_t i = 0; i < count; i++) {
        struct operand operand = run->descriptor->operands[i] = operand_of(task, i, runs_nowhere);
        run->wants_host |= operand.is_on_host;
        *bypasses |= operand.bypasses;
    }
    return run;
}

/* The events that a run waits for, and those that its end may have to signal. */
struct links {
    struct events after;
    rigel_event ends[3]; /* of the task, of its tag and of its workerorder */
};

/* Begins the run's rounds of its sync points, and collects its dependencies. The caller has the
 * job's lock. */
static struct links link_run(struct run *run, bool needs_sync_point) {
    struct job *job = run->job;
    struct starpu_task *task = run->task;
    struct links links = {0};
    bool is_ordered = has_worker_order(task);
    needs_sync_point |= job->sync_point || task->regenerate;
    if (!needs_sync_point && !job->dependencies.count && !task->use_tag && !is_ordered)
        return links;
    if (needs_sync_point)
        job_sync_point(job, task);
    else
        pthread_mutex_lock(&sync_points_lock);
    dependencies_advance(&job->dependencies, &links.after);
    if (job->sync_point)
        links.ends[0] = sync_point_begin(job->sync_point, run->site);
    if (task->use_tag) {
        if (task->regenerate)
            run->tag = tag_take_regenerating(task, &links.after, &run->tag_use);
        else
            links.ends[1] = tag_take(run->site, task, job->runs > 0, &links.after, &run->tag_use);
        job->has_tag = true;
        job->tag = task->tag_id;
    }
    if (is_ordered)
        links.ends[2] = worker_order_take(run->site, task, &links.after);
    pthread_mutex_unlock(&sync_points_lock);
    return links;
}

static void start_profiling(struct job *job, struct starpu_task *task) {
    if (!task->profiling_info) {
        task->profiling_info = allocate(1, sizeof *task->profiling_info);
        job->owns_profiling_info = true;
    }
    struct timespec now = timespec_of(starpu_timing_now());
    *task->profiling_info = (struct starpu_profiling_task_info){
        .submit_time = now, .push_start_time = now, .push_end_time = now, .workerid = -1};
}

static bool any_is_pending(const struct events *events) {
    for (size_t i = events->count; i-- > 0;)
        if (event_is_pending(events->at[i]))
            return true;
    return false;
}

/* Notes whether the run has unmet dependencies. If it has a tag and must wait, the tag may gain
 * more dependencies meanwhile, so the run also gets a gate. */
static void prepare_wait(struct run *run, struct placement placement, struct events *after) {
    bool waits = any_is_pending(after);
    run->is_blocker = run->descriptor->is_blocked |= waits;
    if (run->is_blocker)
        layer.blockers++;
    if (!run->tag_use.serial)
        return;
    rigel_event pause =
        run->descriptor->cl && !run->tag && starpu_is_paused() ? pause_end() : (rigel_event){0};
    events_add(after, pause);
    /* A task for a device must not wait for a gate that waits for a CPU worker. */
    bool is_for_cpus = placement.on == RIGEL_ON_CPU || (layer.cpus && !placement.codelet->cuda);
    if (waits || pause.serial)
        events_add(after, tag_gate_submit(run->site, run->tag_use,
                                          is_for_cpus && layer.devices ? RIGEL_ON_CPU : 0, after));
}

/* Hands the run to Rigel, after which it may end and be freed at any moment.
 *
 * A Rigel task can signal one event by itself, and empty tasks that follow it signal the others. An
 * event in `.signals` completes only after the callback, which StarPU's successors do not wait for.
 * So if the program has a callback, empty tasks signal them all. */
static int submit_run(struct run *run, struct placement placement, size_t count, struct links links,
                      rigel_event *done) {
    call_site site = run->site;
    bool prefers_cpus = run->wants_host;
    rigel_event *own = callback_of(run) ? NULL : &links.ends[!links.ends[0].serial];
    for (size_t i = 0; i < count; i++) {
        struct operand *operand = &run->descriptor->operands[i];
        if (!operand->bypasses || operand->mode == STARPU_NONE || !operand->handle ||
            !operand->handle->ops)
            continue;
        handle_note_bypass(operand->handle, links.ends[0]);
        /* On a device the task would block the thread until the submitting body drops its guard. A
         * CPU worker can postpone it. */
        prefers_cpus |= this_body_has(operand->handle);
    }
    if (prefers_cpus && !placement.on && layer.cpus && placement.codelet->cpu)
        placement.on = RIGEL_ON_CPU;
    prepare_wait(run, placement, &links.after);
    rigel_task task = {.arg = RIGEL_VALUE(run),
                       .signals = own ? *own : (rigel_event){0},
                       .done = done,
                       .callback = on_end,
                       .callback_arg = run};
    events_give_to(&links.after, &task);
    submits_nowhere = !run->descriptor->cl && !run->task->prologue_callback_func &&
                      !run->task->prologue_callback_pop_func; /* which could give it a codelet */
    int error = submit_descriptor(site, &task, placement, run->descriptor, count);
    submits_nowhere = false;
    free(links.after.at);
    if (error && run->tag)
        tag_finish(site, run->tag, RIGEL_ECANCELED);
    for (rigel_event *end = links.ends; end < links.ends + COUNT_OF(links.ends); end++) {
        if (end->serial && error)
            require(AS(site, rigel_event_signal_at, *end, RIGEL_ECANCELED));
        else if (end->serial && end != own)
            require(submit_empty(site,
                                 &(rigel_task){.after = done, .after_count = 1, .signals = *end}));
    }
    return error;
}

/* Whether the run has nothing to wait for, nothing to do but its callback, and nothing that can
 * wait for it. In a callback it takes the usual way, so that a chain of them does not grow the
 * stack. */
static bool only_calls_back(const struct run *run, const struct links *links) {
    const struct starpu_task *task = run->task;
    return !task->cl && task->callback_func && task->detach && !task->synchronous && !this_frame &&
           !task->execute_on_a_specific_worker && !task->use_tag && !links->after.count &&
           !run->job->sync_point && !run->descriptor->is_blocked && !task->prologue_callback_func &&
           !task->prologue_callback_pop_func && !task->epilogue_callback_func;
}

/* Programs expect such a callback to have run when the submit returns. This drops the job's lock.
 */
static void call_back_now(struct run *run) {
    run->job->published = run->number;
    run->job->done = (rigel_event){0};
    job_unlock_and_drop(run->job);
    on_end(run, RIGEL_OK);
}

int task_submit(call_site site, struct starpu_task *task, rigel_event *end) {
    struct placement placement;
    size_t count = 0;
    int error = count_operands(site, task, &count);
    if (error || (error = place_task(site, task->cl, task, task->sched_ctx, &placement)))
        return error;
    task->sched_ctx = placement.context;
    struct job *job = job_lock(task);
    if (job->returned != job->runs) {
        pthread_mutex_unlock(&job->lock);
        return refuse(site, EINVAL, "the task was submitted before, and has not run yet");
    }
    job_latest_end(job);
    bool bypasses = false;
    struct run *run = make_run(site, task, count, &bypasses);
    run->job = job;
    run->descriptor->is_blocked = job->end_dependencies > 0;
    struct links links = link_run(run, bypasses);
    uint64_t number = run->number = ++job->runs;
    /* One for the run, and one for this call. */
    job->users += 2;
    job->open_runs++;
    task->status = STARPU_TASK_BLOCKED;
    if (is_profiling())
        start_profiling(job, task);
    if (!end && only_calls_back(run, &links)) {
        call_back_now(run);
        return 0;
    }
    pthread_mutex_unlock(&job->lock);

    rigel_event done = {0};
    error = submit_run(run, placement, count, links, &done);

    pthread_mutex_lock(&job->lock);
    if (error) {
        job->runs--;
        job->users--;
        job->open_runs--;
        task->status = STARPU_TASK_INIT;
        free_run(run);
    } else {
        job->published = number;
        job->done = done;
        job->epoch = layer.epoch;
    }
    job_unlock_and_drop(job);
    if (end)
        *end = done;
    return error;
}

static int wait_and_dispose(call_site site, struct starpu_task *task) {
    int error = job_wait(site, task);
    if (task->destroy)
        starpu_task_destroy(task);
    return error;
}

int starpu_task_submit_at(call_site site, struct starpu_task *task) {
    int error = check_task(site, task);
    if (error)
        return error;
    if (task->file)
        site = (call_site){site.call, task->file, task->line};
    if (!task->synchronous)
        return task_submit(site, task, NULL);
    if ((error = check_may_block(site)) || (error = task_submit(site, task, NULL)))
        return error;
    return wait_and_dispose(site, task);
}

int starpu_task_submit_to_ctx(struct starpu_task *task, unsigned context) {
    int error = check_task(UNSITED, task);
    if (error)
        return error;
    task->sched_ctx = context;
    return starpu_task_submit_at(UNSITED, task);
}

int starpu_task_wait_at(call_site site, struct starpu_task *task) {
    int error = check_task(site, task);
    if (error || (error = check_may_block(site)))
        return error;
    if (task->detach || task->synchronous)
        return refuse(site, EINVAL, "the task is %s, so it cannot be waited for",
                      task->synchronous ? "synchronous" : "detached");
    return wait_and_dispose(site, task);
}
