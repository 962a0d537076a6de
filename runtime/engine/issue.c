#include "engine/issue.h"

#include "data/parking.h"
#include "engine/launch.h"
#include "engine/loss.h"
#include "engine/tickets.h"
#include "graph/locals.h"
#include "policy/lookahead.h"
#include "policy/placement.h"
#include "policy/timing.h"
#include "profile/observe.h"
#include "sched/conclude.h"
#include "sched/dispatch.h"
#include "trace/trace.h"

enum {
    FIRST_SAMPLES = 3, /* tasks of a codelet and size that are always timed */
    TIMED_TURN = 251   /* tasks about as short as their launch are timed this seldom */
};

#define BRIEF_KERNEL (15 * MICROSECOND)  /* of the device's time; such tasks share tickets */
#define SHORT_KERNEL (100 * MICROSECOND) /* longer tasks are always timed */
#define QUEUED_TIME MILLISECOND          /* the most work to queue on a stream, beyond two tasks */
#define LONG_WAIT (500 * MICROSECOND)    /* on another stream; such a task is parked instead */

static struct stamp awaited(const struct engine *engine, int stream_index) {
    return (struct stamp){&engine->device->streams[stream_index], engine->waits[stream_index]};
}

bool engine_finds_brief(const struct engine *engine, const struct task *task) {
    const struct timing *timing = task->extra.timing;
    /* Kernels that share the device each take longer, so this goes by their share. */
    return load_relaxed(&timing->samples) >= FIRST_SAMPLES &&
           load_relaxed(&timing->cost) < BRIEF_KERNEL &&
           load_relaxed(&timing->time) < SHORT_KERNEL && !task->codelet->timeout &&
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

/* A task goes behind its predecessor if that is the last on its stream, which needs no wait, and
 * otherwise on the emptiest stream. There the start of one kernel hides the end of another. But
 * for a tiny task, a hop between streams costs more than any queue, so it follows any unretired
 * predecessor. */
static struct stream_queue *best_queue(struct engine *engine, const struct task *task,
                                       bool is_brief) {
    if (task->extra.tied_stream)
        return &engine->queues[task->extra.tied_stream - 1];
    if (task->codelet->key.one_stream)
        return engine->queues;
    bool is_tiny = is_brief && timing_is_tiny(task->extra.timing);
    struct stream_queue *followed = NULL;
    for (int i = 0; i < engine->device->stream_count; i++) {
        struct stream_queue *queue = &engine->queues[i];
        bool follows = is_tiny ? engine->waits[i] + queue->depth > queue->issued
                               : engine->waits[i] == queue->issued;
        if (queue->first && follows &&
            (!followed || queue->last->extra.issue.number > followed->last->extra.issue.number))
            followed = queue;
    }
    if (followed)
        return followed;
    if (is_tiny && engine->last_queue && engine->last_queue->depth < STREAM_DEPTH / 2)
        return engine->last_queue;
    struct stream_queue *emptiest = engine->queues;
    for (int i = 1; i < engine->device->stream_count; i++)
        if (is_emptier(&engine->queues[i], emptiest))
            emptiest = &engine->queues[i];
    return emptiest;
}

/* The usual time of the queue's unretired tasks, up to that ticket. */
static nanos time_until(const struct stream_queue *queue, uint64_t ticket) {
    bool is_pending = ticket + queue->depth > queue->issued;
    return is_pending ? queue->time_through[ticket % STREAM_DEPTH] - queue->time_retired : 0;
}

struct stream_queue *engine_choose_queue(struct engine *engine, struct task *task, bool is_brief) {
    assert_held(&engine->ready->lock);
    struct stream_queue *queue = best_queue(engine, task, is_brief);
    /* A stream that waits on another runs nothing meanwhile. For a long wait, a round trip through
     * the host is the cheaper. */
    for (int i = 0; i < engine->device->stream_count; i++)
        if (engine->waits[i] && &engine->queues[i] != queue &&
            time_until(&engine->queues[i], engine->waits[i]) >= LONG_WAIT &&
            park_behind(awaited(engine, i), &task->parked))
            return NULL;
    if (stream_queue_has_room(queue))
        return queue;
    heap_push(&queue->waiting, task);
    return NULL;
}

static void plan_timing(struct engine *engine, struct stream_queue *queue, struct task *task) {
    const struct timing *timing = task->extra.timing;
    nanos usual = load_relaxed(&timing->time);
    unsigned samples = load_relaxed(&timing->samples);
    task->extra.issue.is_timed = observer.times_tasks || engine->issue_count % TIMED_TURN == 0 ||
                                 samples < FIRST_SAMPLES || usual > SHORT_KERNEL;
    queue->time_issued += samples > 1 ? usual : 0;
    queue->time_through[queue->issued % STREAM_DEPTH] = queue->time_issued;
}

/* The first successor's slot is in the submitter's cache. The launch hides the time to fetch it. */
static void prefetch_successor(const struct task *task) {
    const struct edge *edge = load_acquire(&task->successors);
    for (size_t at = 0; edge && at < offsetof(struct task, slot); at += CACHE_LINE)
        prefetch_to_write((const char *)edge->successor + at);
}

static void enter_queue(struct engine *engine, struct stream_queue *queue, struct task *task,
                        const struct device_claim *place) {
    struct task_extra *extra = &task->extra;
    task_mark_issued(task);
    extra->issue.stamp = (struct stamp){queue->where.stream, ++queue->issued};
    extra->issue.number = ++engine->issue_count;
    extra->issue.has_large_output = lookahead_has_large_output(task);
    plan_timing(engine, queue, task);
    placement_note_arrival(task);
    if (queue->where.stream->late_statuses)
        queue->where.stream->late_statuses[queue->issued % STREAM_DEPTH] = 0;
    memcpy(stream_queue_waits(queue, queue->issued), engine->waits,
           (size_t)engine->device->stream_count * sizeof *engine->waits);
    *(queue->first ? &queue->last->extra.issue.next : &queue->first) = task;
    queue->last = task;
    queue->depth++;
    engine->unmarked++;
    engine->last_queue = queue;
    owner_add(&queue->bodies, !extra->is_implicit);
    data_issue(task->operands, task->operand_count, place, extra->issue.stamp);
}

/* Whether the task releases its successors only when it is concluded, and not at issue. It does if
 * its output must come home first, or if its body has deferred its end. A simulated device has not
 * called the body yet, so there a `settled` codelet is taken to defer. */
static bool keeps_successors(const struct task *task) {
    if (task->extra.writes_held_memory)
        return true;
    return task->extra.device->driver->runs_cpu_bodies ? task->codelet->key.settled
                                                       : task->extra.ends_after.serial != 0;
}

/* Makes the stream wait for the tickets in `engine->waits`. */
static rigel_status order_stream(struct engine *engine, struct stream_queue *queue) {
    struct device *device = engine->device;
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < device->stream_count; i++) {
        struct stream_queue *other = &engine->queues[i];
        if (engine->waits[i] <= queue->waited[i] || other == queue ||
            stamp_is_reached(awaited(engine, i)) ||
            (engine->waits[i] > other->marked && (status = tickets_mark(engine, other))))
            continue;
        queue->waited[i] = ticket_shared_by(other, engine->waits[i]);
        status = device->driver->wait(queue->where.stream, other->where.stream, queue->waited[i]);
    }
    return status;
}

/* A watched task starts on an idle device, so that it and earlier tasks are not blamed for each
 * other's faults. */
static rigel_status await_idle_device(struct engine *engine) {
    rigel_status status = engine->device->driver->check(engine->device, true);
    lock_take(&engine->ready->lock);
    engine->launched = !status;
    lock_drop(&engine->ready->lock);
    return status;
}

/* A check or a probation reads the operands from outside the stream, so it waits for them. */
static rigel_status copy_within(struct engine *engine, const struct task *task,
                                const struct inner_copy *copies) {
    const struct driver *driver = engine->device->driver;
    rigel_status status = RIGEL_OK;
    for (const struct inner_copy *copy = copies; !status && copy; copy = copy->next)
        status = driver->copy_on_stream(task->extra.issue.stamp.stream, &copy->copy);
    return status || !engine_watches(engine, task) ? status : driver->check(engine->device, true);
}

/* Returns the successors that are ready. A task that failed keeps them until it retires, so that
 * they find the poison. */
static struct task *end_launch(struct task *task, struct launch_outcome outcome, bool made_local) {
    task->extra.issue.is_cold = outcome.runs_again || made_local;
    task->extra.issue.runs_again = outcome.runs_again;
    if (outcome.cause)
        task->extra.cause = outcome.cause;
    else if (outcome.runs_again)
        task_mark_finished(task); /* with nothing to record */
    else if (!keeps_successors(task))
        return task_release(task);
    return NULL;
}

void engine_issue(struct engine *engine, struct stream_queue *queue, struct task *task,
                  const struct device_claim *place, bool is_brief) {
    assert_held(&engine->ready->lock);
    struct device *device = engine->device;
    size_t locals = locals_made_by(queue->where.worker);
    enter_queue(engine, queue, task, place);
    if (observer.is_on)
        observe_begin_launch(task);
    engine->launching = task;
    bool is_watched = !is_brief && engine_watches(engine, task);
    engine->launched = !is_watched;
    lock_drop(&engine->ready->lock);

    prefetch_successor(task);
    struct launch_outcome outcome = {0};
    rigel_status status = order_stream(engine, queue);
    if (!status && unlikely(is_watched))
        status = await_idle_device(engine);
    if (!status && unlikely(place->copies))
        status = copy_within(engine, task, place->copies);
    if (!status)
        status = launch_task(engine, queue, task, is_brief, &outcome);
    if (!status)
        status =
            tickets_after_launch(engine, queue, is_brief && !outcome.cause && !outcome.is_awaited);
    if (observer.is_on)
        trace_end_own_slice(NULL);
    if (status)
        engine_fault(engine);

    struct task *ready = NULL;
    lock_take(&engine->ready->lock);
    engine->launching = NULL;
    if (device_is_lost(device)) /* then the task has been concluded */
        cause_drop(outcome.cause);
    else
        ready = end_launch(task, outcome, locals_made_by(queue->where.worker) != locals);
    lock_drop(&engine->ready->lock);
    if (ready)
        __builtin_prefetch(load_relaxed(&ready->successors)); /* for prefetch_successor */
    dispatch(ready);
}
