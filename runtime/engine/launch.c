#include "engine/launch.h"

#include "checks/operands.h"
#include "data/builtin_reductions.h"
#include "data/snapshot.h"
#include "data/stores.h"
#include "device/kernels.h"
#include "engine/delivery.h"
#include "graph/event.h"
#include "graph/identity.h"
#include "profile/observe.h"
#include "sched/children.h"
#include "sched/conclude.h"
#include "taskfile/save.h"

#include <stdlib.h>

struct device_run {
    struct engine *engine;
    struct task *task;
    const struct execution_place *where;
    const rigel_buffer *buffers;
    struct cause *cause; /* of a body that a simulated stream called */
    bool may_wait;       /* as in struct launch */
    int result;
    int cuda_error; /* as in struct launch; on a simulated device, what the body returned */
};

/* Shows the task to body_running_here while its body is called, but not to the watchdog, which
 * follows a device's tasks on their streams. */
static ALWAYS_INLINE int call_for_device(rigel_body *body, struct task *task,
                                         const rigel_buffer *buffers,
                                         const struct execution_place *where) {
    running_task running = task, *usual = this_thread.running;
    this_thread.running = &running;
    int result = observe_call(body, task, buffers, where);
    this_thread.running = usual;
    return result;
}

static int call_now(void *context) {
    struct device_run *run = context;
    const struct codelet *codelet = run->task->codelet;
    if (!run->engine->device->driver->runs_cpu_bodies)
        return run->result =
                   call_for_device(codelet->cuda.body, run->task, run->buffers, run->where);
    /* This is a simulated stream's thread, and messages are per thread, so make the cause here. */
    run->cuda_error = call_for_device(codelet->key.cpu, run->task, run->buffers, run->where);
    run->cause = children_outcome(run->cuda_error, run->task, run->where);
    return 0;
}

/* A simulated stream reaches the task. Its streams run tasks in dependency order, so the outcome
 * can be recorded on the spot, and a successor that is already issued is skipped. */
static int call_later(void *context) {
    struct task *task = context;
    struct device *device = task->extra.device;
    struct engine *engine = &engines[device->index];
    const struct execution_place *where = &queue_of(task->extra.issue.stamp.stream)->where;
    if (device_is_lost(device))
        return 0;
    struct cause *cause = event_failure_before(task);
    data_inherit_poison(task->operands, task->operand_count, &cause);
    if (!cause) {
        struct buffers buffers;
        cause = buffers_open(&buffers, task, device);
        if (!cause)
            cause = children_outcome(
                call_for_device(task->codelet->key.cpu, task, buffers.at, where), task, where);
        buffers_close(&buffers);
    }
    if (!cause)
        delivery_start(task);
    LOCK_SCOPE(&engine->ready->lock);
    if (device_is_lost(device)) {
        cause_drop(cause);
    } else {
        task->extra.cause = cause;
        task_mark_finished(task);
        task_record(task);
    }
    return 0;
}

/* Queues the identity into the partial results that the task starts. Where bodies get host memory,
 * body_call does it. The checks run a body several times, so then none is taken to have it yet. */
static rigel_status start_partials(const struct device_run *run) {
    struct device *device = run->engine->device;
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && device->driver->reduce && i < run->task->operand_count; i++) {
        const struct operand *operand = &run->task->operands[i];
        if (!operand_starts_partial(operand) ||
            (handle_replica(operand->handle, device)->has_identity && !settings.checks))
            continue;
        struct reduce step = builtin_step(operand_builtin(operand), &run->buffers[i]);
        status = device->driver->reduce(run->where->stream, &step);
    }
    return status;
}

/* Has the driver launch `call`. A failure of the task goes into `*cause`; a status means that the
 * device has failed. */
static ALWAYS_INLINE rigel_status launch(struct device_run *run, int (*call)(void *), void *context,
                                         struct cause **cause) {
    struct device *device = run->engine->device;
    struct task *task = run->task;
    struct launch launch = {&task->codelet->cuda,       call,          context,
                            task->extra.issue.is_timed, run->may_wait, &run->cuda_error};
    rigel_status status = unlikely(task->extra.starts_partials) ? start_partials(run) : RIGEL_OK;
    if (!status)
        status =
            device->driver->launch(run->where->stream, task->extra.issue.stamp.ticket, &launch);
    if (status == RIGEL_EDEVICE || (!status && !run->result))
        return status;
    /* After a fault every CUDA call fails, so ask the device before blaming the body. */
    struct text why = text_of("%s", status_message());
    if (device->driver->check(device, false))
        return RIGEL_EDEVICE;
    status_format("%s", why.chars);
    if (!status && !device->driver->runs_cpu_bodies &&
        kernels_explain_result(launch.cuda, run->result))
        run->result = rigel_fail(status_message());
    *cause = status ? cause_new(status, "%s was refused on %s: %s%s", task_label(task).chars,
                                run->where->name, why.chars, identity_hint(task).chars)
                    : body_outcome(run->result, task, run->where);
    return RIGEL_OK;
}

static rigel_status run_to_the_end(void *context, const rigel_buffer *buffers,
                                   struct cause **cause) {
    struct device_run *run = context;
    struct device *device = run->engine->device;
    run->buffers = buffers;
    run->cause = NULL;
    rigel_status status = launch(run, call_now, run, cause);
    if (!status)
        status = device->driver->check(device, true);
    if (!*cause)
        *cause = run->cause;
    return status;
}

static rigel_status run_watched(struct device_run *run, struct cause **cause) {
    if (run->task->extra.is_chosen && saving_save(run->task, run->buffers, run->where))
        return RIGEL_EDEVICE;
    if (!(settings.checks & CHECK_DATA) || run->task->extra.is_implicit)
        return run_to_the_end(run, run->buffers, cause);
    return checks_run(run->task, run->buffers, &(struct runner){run->where, run_to_the_end, run},
                      cause);
}

/* Keeps what the task updates, one snapshot for each such operand. */
static rigel_status take_snapshots(const struct task *task, struct device *device,
                                   struct snapshot *kept) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < task->operand_count; i++) {
        if (task->operands[i].mode != RIGEL_READ_WRITE)
            continue;
        struct handle *handle = task->operands[i].handle;
        rigel_buffer original = handle_custom(handle)
                                    ? shape_of_vector(handle_replica(handle, device)->block->ptr,
                                                      handle_bytes(handle), 1)
                                    : operand_buffer(&task->operands[i], device);
        kept[i] = (struct snapshot){original, device, LANE_OWN, NULL};
        status = snapshot_take(&kept[i]);
    }
    return status;
}

/* Runs the first task of a codelet whose kernels may not fit the device. If they do not, the
 * codelet's verdict becomes a refusal, and the operands are restored so that the task can run
 * elsewhere. */
static rigel_status run_on_probation(struct device_run *run, struct launch_outcome *outcome) {
    struct device *device = run->engine->device;
    struct task *task = run->task;
    struct cause **cause = &outcome->cause;
    struct snapshot *kept = calloc(task->operand_count + 1, sizeof *kept);
    rigel_status status = kept ? take_snapshots(task, device, kept) : RIGEL_ENOMEM;
    if (status == RIGEL_ENOMEM) {
        *cause = cause_new(
            status, "no host memory is left to keep the operands of %s while it is tried on %s",
            task_label(task).chars, device->name);
        status = RIGEL_OK;
    } else if (!status && !(status = run_watched(run, cause)) && !*cause) {
        task->codelet->verdicts[device->index].is_on_probation = false;
    }
    bool is_misfit = !status && *cause && kernels_error_is_misfit(run->cuda_error) &&
                     codelet_exclude_device(task->codelet, device, run->cuda_error);
    for (size_t i = 0; kept && i < task->operand_count; i++) {
        if (is_misfit && !status && kept[i].copy)
            status = snapshot_restore(&kept[i]);
        free(kept[i].copy);
    }
    free(kept);
    if (is_misfit && !status) {
        cause_collect(*cause);
        cause_drop(*cause);
        *outcome = (struct launch_outcome){.runs_again = true};
    }
    return status;
}

rigel_status launch_task(struct engine *engine, struct stream_queue *queue, struct task *task,
                         bool is_brief, struct launch_outcome *outcome) {
    assert_no_lock_held();
    struct device *device = engine->device;
    bool is_watched = engine_watches(engine, task);
    struct device_run run = {
        .engine = engine, .task = task, .where = &queue->where, .may_wait = is_brief};
    struct cause **cause = &outcome->cause;
    if (device->driver->runs_cpu_bodies && !is_watched)
        return launch(&run, call_later, task, cause);

    struct buffers buffers;
    rigel_status status = RIGEL_OK;
    *cause = buffers_open(&buffers, task, device);
    run.buffers = buffers.at;
    if (!*cause && !is_watched)
        status = launch(&run, call_now, &run, cause);
    else if (!*cause && task->codelet->verdicts[device->index].is_on_probation)
        status = run_on_probation(&run, outcome);
    else if (!*cause)
        status = run_watched(&run, cause);
    buffers_close(&buffers);
    if (status || *cause || is_watched)
        return status;
    status = delivery_start(task);
    outcome->is_awaited = task->extra.issue.delivered != NULL;
    return status;
}
