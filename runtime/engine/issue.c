/* Puts a claimed task on a stream. */
#include "engine/engine.h"

#include "base/settings.h"
#include "checks/operands.h"
#include "data/coherence.h"
#include "data/parking.h"
#include "device/kernels.h"
#include "engine/backup.h"
#include "graph/event.h"
#include "graph/locals.h"
#include "graph/order.h"
#include "policy/lookahead.h"
#include "policy/placement.h"
#include "policy/timing.h"
#include "profile/observe.h"
#include "sched/dispatch.h"

enum {
    FIRST_SAMPLES = 3,
    TIMED_TURN = 251 /* tasks about as short as their launch are timed this seldom */
};

#define BRIEF_KERNEL (15 * MICROSECOND) /* between two events, an empty one takes 5 */
#define SHORT_KERNEL (100 * MICROSECOND)
#define QUEUED_TIME MILLISECOND
#define LONG_WAIT (500 * MICROSECOND)

static struct stamp awaited(const struct engine *engine, int stream_index) {
    return (struct stamp){&engine->device->streams[stream_index], engine->waits[stream_index]};
}

bool engine_watches(const struct engine *engine, const struct task *task) {
    return (settings.checks & (CHECK_SYNC | CHECK_DATA)) ||
           task->codelet->verdicts[engine->device->index].is_on_probation;
}

bool engine_finds_brief(const struct engine *engine, const struct task *task) {
    const struct timing *timing = task->extra.timing;
    return load_relaxed(&timing->samples) >= FIRST_SAMPLES &&
           load_relaxed(&timing->time) < BRIEF_KERNEL && !task->codelet->timeout &&
           !task->codelet->key.settled && !engine_watches(engine, task);
}

bool stream_queue_has_room(const struct stream_queue *queue) {
    return queue->depth < 2 ||
           (queue->depth < STREAM_DEPTH && queue->time_issued - queue->time_retired < QUEUED_TIME);
}

static bool is_emptier(const struct stream_queue *queue, const struct stream_queue *other) {
    if (stream_queue_has_room(queue) != stream_queue_has_room(other))
        return stream_queue_has_room(queue);
    nanos time = queue->time_issued - queue->time_retired,
          other_time = other->time_issued - other->time_retired;
    return time != other_time ? time < other_time : queue->depth < other->depth;
}

/* Behind its predecessor if that is the last on its stream, which costs nothing; otherwise on the
 * emptiest stream. For a brief task, a hop between streams costs more than any queue. */
static struct stream_queue *best_queue(struct engine *engine, const struct task *task,
                                       bool is_brief) {
    if (task->extra.tied_stream)
        return &engine->queues[task->extra.tied_stream - 1];
    struct stream_queue *followed = NULL;
    for (int i = 0; i < engine->device->stream_count; i++) {
        struct stream_queue *queue = &engine->queues[i];
        bool follows = is_brief ? engine->waits[i] + queue->depth > queue->issued
                                : engine->waits[i] == queue->issued;
        if (queue->first && follows &&
            (!followed || queue->last->extra.issue_number > followed->last->extra.issue_number))
            followed = queue;
    }
    if (followed)
        return followed;
    if (is_brief && engine->last_queue && engine->last_queue->depth < STREAM_DEPTH / 2)
        return engine->last_queue;
    struct stream_queue *emptiest = engine->queues;
    for (int i = 1; i < engine->device->stream_count; i++)
        if (is_emptier(&engine->queues[i], emptiest))
            emptiest = &engine->queues[i];
    return emptiest;
}

static nanos time_until(const struct stream_queue *queue, uint64_t ticket) {
    bool is_pending = ticket + queue->depth > queue->issued;
    return is_pending ? queue->time_through[ticket % STREAM_DEPTH] - queue->time_retired : 0;
}

struct stream_queue *engine_choose_queue(struct engine *engine, struct task *task, bool is_brief) {
    struct stream_queue *queue = best_queue(engine, task, is_brief);
    /* A stream that waits on another runs nothing meanwhile. For a long wait, a round trip through
     * the host is the cheaper. */
    for (int i = 0; i < engine->device->stream_count; i++) {
        if (!engine->waits[i] || &engine->queues[i] == queue ||
            time_until(&engine->queues[i], engine->waits[i]) < LONG_WAIT)
            continue;
        lock_take(&data_lock);
        bool parked = park_until_retired(awaited(engine, i), &task->parked);
        lock_drop(&data_lock);
        if (parked)
            return NULL;
    }
    if (stream_queue_has_room(queue))
        return queue;
    heap_push(&queue->waiting, task);
    return NULL;
}

static void plan_timing(struct engine *engine, struct stream_queue *queue, struct task *task) {
    const struct timing *timing = task->extra.timing;
    nanos usual = load_relaxed(&timing->time);
    unsigned samples = load_relaxed(&timing->samples);
    task->extra.timed = observer.times_tasks || engine->issue_count % TIMED_TURN == 0 ||
                        samples < FIRST_SAMPLES || usual > SHORT_KERNEL;
    queue->time_issued += samples > 1 ? usual : 0;
    queue->time_through[queue->issued % STREAM_DEPTH] = queue->time_issued;
}

/* The submitter had its slot last, and the launch will hide the misses. */
static void prefetch_successor(const struct task *task) {
    const struct edge *edge = load_acquire(&task->successors);
    for (size_t at = 0; edge && at < offsetof(struct task, slot); at += CACHE_LINE)
        prefetch_to_write((const char *)edge->successor + at);
}

static void enter_queue(struct engine *engine, struct stream_queue *queue, struct task *task) {
    struct task_extra *extra = &task->extra;
    extra->stamp = (struct stamp){queue->where.stream, ++queue->issued};
    extra->issue_number = ++engine->issue_count;
    extra->has_large_output = lookahead_has_large_output(task);
    plan_timing(engine, queue, task);
    placement_note_arrival(task);
    if (queue->where.stream->late_statuses)
        queue->where.stream->late_statuses[queue->issued % STREAM_DEPTH] = 0;
    memcpy(stream_queue_waits(queue, queue->issued), engine->waits,
           (size_t)engine->device->stream_count * sizeof *engine->waits);
    *(queue->first ? &queue->last->extra.next_issued : &queue->first) = task;
    queue->last = task;
    queue->depth++;
    engine->unmarked++;
    engine->last_queue = queue;
    owner_add(&queue->bodies, 1);
    data_issue(task->operands, task->operand_count, extra->stamp);
}

struct device_run {
    struct engine *engine;
    struct task *task;
    const struct execution_place *where;
    const rigel_buffer *buffers;
    struct cause *cause;
    int result, cuda_error;
    bool runs_again;
};

static ALWAYS_INLINE int call_for_device(rigel_body *body, struct task *task,
                                         const rigel_buffer *buffers,
                                         const struct execution_place *where) {
    this_thread.device_task = task;
    observe_begin_range(task);
    int result = body_call(body, task, buffers, where);
    observe_end_range();
    this_thread.device_task = NULL;
    return result;
}

static int call_now(void *context) {
    struct device_run *run = context;
    const struct codelet *codelet = run->task->codelet;
    if (!run->engine->device->driver->runs_cpu_bodies)
        return run->result =
                   call_for_device(codelet->cuda.body, run->task, run->buffers, run->where);
    /* This is another thread, so the body's words must be fetched here. */
    run->cuda_error = call_for_device(codelet->key.cpu, run->task, run->buffers, run->where);
    run->cause = body_outcome(run->cuda_error, run->task, run->where);
    return 0;
}

/* A simulated stream reaches the task. Its streams run tasks in dependency order, so the outcome
 * can be recorded on the spot, and a successor that is already issued is skipped. */
static int call_later(void *context) {
    struct task *task = context;
    struct device *device = task->extra.device;
    struct engine *engine = &engines[device->index];
    const struct execution_place *where =
        &engine->queues[task->extra.stamp.stream - device->streams].where;
    if (device_is_lost(device))
        return 0;
    struct cause *cause = event_failure_before(task);
    data_inherit_poison(task->operands, task->operand_count, &cause);
    if (!cause) {
        struct buffers buffers;
        cause = buffers_open(&buffers, task, device);
        if (!cause)
            cause = body_outcome(call_for_device(task->codelet->key.cpu, task, buffers.at, where),
                                 task, where);
        buffers_close(&buffers);
    }
    lock_take(&engine->lock);
    if (device_is_lost(device)) {
        cause_drop(cause);
    } else {
        task->extra.cause = cause;
        task_record(task);
    }
    lock_drop(&engine->lock);
    return 0;
}

/* Fails only if the device did. */
static ALWAYS_INLINE rigel_status launch(struct device_run *run, int (*call)(void *), void *context,
                                         struct cause **cause) {
    struct device *device = run->engine->device;
    struct task *task = run->task;
    struct launch launch = {&task->codelet->cuda, call, context, task->extra.timed,
                            &run->cuda_error};
    rigel_status status =
        device->driver->launch(run->where->stream, task->extra.stamp.ticket, &launch);
    if (status == RIGEL_EDEVICE || (!status && !run->result))
        return status;
    /* After a fault every CUDA call fails, so the body may be only the messenger. */
    struct text why;
    text_clear(&why);
    text_add(&why, "%s", status_message());
    if (device->driver->probe(device))
        return RIGEL_EDEVICE;
    status_format("%s", why.chars);
    if (!status && !device->driver->runs_cpu_bodies &&
        kernels_explain_result(launch.cuda, run->result))
        run->result = rigel_fail(status_message());
    *cause = status ? cause_new(status, "%s was refused on %s: %s", task_label(task).chars,
                                run->where->name, why.chars)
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
        status = device->driver->finish(device);
    if (!*cause)
        *cause = run->cause;
    return status;
}

static rigel_status run_watched(struct device_run *run, struct cause **cause) {
    if (!(settings.checks & CHECK_DATA))
        return run_to_the_end(run, run->buffers, cause);
    return checks_run(run->task, run->buffers, &(struct runner){run->where, run_to_the_end, run},
                      cause);
}

static rigel_status run_on_probation(struct device_run *run, struct cause **cause) {
    struct device *device = run->engine->device;
    struct codelet *codelet = run->task->codelet;
    struct backup *backup = NULL;
    rigel_status status = backup_take(run->task, device, &backup, cause);
    if (!status && !*cause)
        status = run_watched(run, cause);
    if (!status && !*cause)
        codelet->verdicts[device->index].is_on_probation = false;
    if (!status && *cause && kernels_error_is_misfit(run->cuda_error) &&
        codelet_strike_off(codelet, device, run->cuda_error) &&
        !(status = backup_restore(backup))) {
        cause_collect(*cause);
        cause_drop(*cause);
        *cause = NULL;
        run->runs_again = true;
    }
    backup_free(backup);
    return status;
}

static ALWAYS_INLINE rigel_status run_body(struct device_run *run, struct cause **cause) {
    struct device *device = run->engine->device;
    bool is_watched = engine_watches(run->engine, run->task);
    if (device->driver->runs_cpu_bodies && !is_watched)
        return launch(run, call_later, run->task, cause);

    struct buffers buffers;
    rigel_status status = RIGEL_OK;
    *cause = buffers_open(&buffers, run->task, device);
    run->buffers = buffers.at;
    if (!*cause && !is_watched)
        status = launch(run, call_now, run, cause);
    else if (!*cause && run->task->codelet->verdicts[device->index].is_on_probation)
        status = run_on_probation(run, cause);
    else if (!*cause)
        status = run_watched(run, cause);
    buffers_close(&buffers);
    return status;
}

/* A simulated device has not called the body yet, which may defer the task's end. */
static bool keeps_successors(const struct task *task) {
    if (task->extra.writes_held_memory)
        return true;
    return task->extra.device->driver->runs_cpu_bodies ? task->codelet->key.settled
                                                       : task->extra.ends_after.serial != 0;
}

static rigel_status order_stream(struct engine *engine, struct stream *stream) {
    struct device *device = engine->device;
    if (settings.checks & (CHECK_SYNC | CHECK_DATA)) {
        rigel_status status = device->driver->finish(device);
        lock_take(&engine->lock);
        engine->launched = !status;
        lock_drop(&engine->lock);
        return status;
    }
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < device->stream_count; i++) {
        struct stream_queue *other = &engine->queues[i];
        if (!engine->waits[i] || &device->streams[i] == stream ||
            stamp_is_reached(awaited(engine, i)))
            continue;
        if (engine->waits[i] <= other->marked || !(status = tickets_mark(engine, other)))
            status = device->driver->wait(stream, &device->streams[i],
                                          ticket_shared_by(other, engine->waits[i]));
    }
    return status;
}

void engine_issue(struct engine *engine, struct stream_queue *queue, struct task *task,
                  bool is_brief) {
    assert_held(&engine->lock);
    struct device *device = engine->device;
    size_t locals = locals_made_by(queue->where.worker);
    enter_queue(engine, queue, task);
    if (observer.is_on)
        observe_begin_launch(task);
    engine->launching = task;
    engine->launched = !(settings.checks & (CHECK_SYNC | CHECK_DATA));
    lock_drop(&engine->lock);

    prefetch_successor(task);
    struct device_run run = {.engine = engine, .task = task, .where = &queue->where};
    struct cause *cause = NULL;
    rigel_status status = order_stream(engine, queue->where.stream);
    if (!status)
        status = run_body(&run, &cause);
    if (!status)
        status = tickets_after_launch(engine, queue, is_brief && !cause);
    if (observer.is_on)
        observe_end_launch();
    if (status)
        engine_fault(engine);

    /* A task that failed keeps its successors until it retires, so that they find the poison. */
    struct task *ready = NULL;
    lock_take(&engine->lock);
    engine->launching = NULL;
    if (!device_is_lost(device)) /* or else the task has been concluded */
        task->extra.is_cold = run.runs_again || locals_made_by(queue->where.worker) != locals;

    if (device_is_lost(device))
        cause_drop(cause);
    else if (cause)
        task->extra.cause = cause;
    else if (run.runs_again)
        task->extra.runs_again = task->extra.recorded = true;
    else if (!keeps_successors(task))
        ready = task_release(task);
    lock_drop(&engine->lock);
    if (ready)
        __builtin_prefetch(load_relaxed(&ready->successors)); /* for prefetch_successor */
    dispatch(ready);
}
