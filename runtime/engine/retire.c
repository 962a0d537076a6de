#include "engine/retire.h"

#include "engine/delivery.h"
#include "graph/event.h"
#include "policy/lookahead.h"
#include "policy/timing.h"
#include "profile/observe.h"
#include "sched/conclude.h"
#include "sched/dispatch.h"

struct stream_queue *engine_next_to_retire(struct engine *engine, bool only_finished) {
    assert_held(&engine->ready->lock);
    struct stream_queue *best = NULL;
    /* The streams write tickets while this looks. Once a task is seen finished, all that it
     * followed is finished too, so a pass that changes nothing has found the earliest. */
    int busy = 0;
    for (bool changed = true; changed && busy != 1;) {
        changed = false;
        busy = 0;
        for (int i = 0; i < engine->device->stream_count; i++) {
            const struct task *task = engine->queues[i].first;
            busy += task != NULL;
            if (task && (!best || task->extra.issue.number < best->first->extra.issue.number) &&
                (!only_finished || stamp_is_reached(task->extra.issue.stamp))) {
                best = &engine->queues[i];
                changed = true;
            }
        }
    }
    return best;
}

/* Gives the task a cause if its kernels have written to rigel_call.late_status. */
static void take_late_status(const struct stream_queue *queue, struct task *task) {
    const int *late_statuses = queue->where.stream->late_statuses;
    struct cause **cause = &task->extra.cause;
    int status = late_statuses ? late_statuses[task->extra.issue.stamp.ticket % STREAM_DEPTH] : 0;
    if (likely(!status) || *cause)
        return;
    /* If the task ran on the output of a predecessor that failed late, that failure is the
     * cause. */
    *cause = event_failure_before(task);
    data_inherit_poison(task->operands, task->operand_count, cause);
    if (!*cause)
        *cause = body_outcome(body_late_result(status), task, &queue->where);
}

struct task *engine_retire(struct engine *engine, struct stream_queue *queue, struct cause *loss,
                           struct parked **woken) {
    assert_held(&engine->ready->lock);
    struct task *task = queue->first;
    struct stamp stamp = task->extra.issue.stamp;
    queue->first = task->extra.issue.next;
    queue->depth--;
    queue->time_retired = queue->time_through[stamp.ticket % STREAM_DEPTH];
    engine->last_retired_tasks[engine->retire_count++ % TASKS_REMEMBERED] =
        (struct retired_task){task->codelet, task_site(task), stamp.stream};

    /* The task is finished already if a simulated stream has recorded it, or its probation
     * failed. */
    bool is_recorded = task_phase(task) == PHASE_FINISHED, is_lost = loss && !task->extra.cause;
    if (is_lost)
        task->extra.cause = cause_keep(loss);
    take_late_status(queue, task);
    if (!is_recorded)
        task_mark_finished(task);
    if (!is_recorded || is_lost)
        task_record(task);
    delivery_end(task);
    if (observer.is_on)
        observe_retire(task, queue->measured_ticket == stamp.ticket ? queue->measured
                                                                    : (struct launch_time){0});
    task_mark_retired(task);
    while (*woken)
        woken = &(*woken)->next;
    *woken = data_retire(task->operands, task->operand_count, stamp);
    return task;
}

/* For the trace: asks the device when the queue's first task ran, unless that is known. Says
 * whether it did, for which it had to drop the engine's lock. */
static bool measure(struct engine *engine, struct stream_queue *queue) {
    uint64_t ticket = queue->first->extra.issue.stamp.ticket;
    if (queue->measured_ticket == ticket)
        return false;
    lock_drop(&engine->ready->lock);
    struct launch_time measured =
        engine->device->driver->time_of(queue->where.stream, ticket, true);
    lock_take(&engine->ready->lock);
    queue->measured = measured;
    queue->measured_ticket = ticket;
    return true;
}

/* The task's handles may be freed once it retires, so its size is taken before. */
static struct sample begin_sample(const struct engine *engine, const struct stream_queue *queue) {
    struct sample sample = {.worker = queue->first->extra.is_implicit ? -1 : queue->where.worker,
                            .bytes = task_bytes(queue->first)};
    for (int i = 0; !queue->first->extra.issue.is_cold && i < engine->device->stream_count; i++)
        sample.busy_streams += engine->queues[i].first != NULL;
    return sample;
}

bool retire_one(struct engine *engine, rigel_status *status) {
    struct parked *woken = NULL;
    lock_take(&engine->ready->lock);
    struct stream_queue *queue = engine_next_to_retire(engine, true);
    while (observer.times_tasks && queue && measure(engine, queue))
        queue = engine_next_to_retire(engine, true);
    bool timed = queue && queue->first->extra.issue.is_timed;
    struct sample sample = timed ? begin_sample(engine, queue) : (struct sample){0};
    struct task *task = queue ? engine_retire(engine, queue, NULL, &woken) : NULL;
    bool has_unclaimed = engine->ready->unclaimed.top != NULL;
    lock_drop(&engine->ready->lock);
    if (!task)
        return false;

    dispatch_parked(woken);
    if (unlikely(engine->postponed.count))
        lookahead_resume_write_backs(engine->device, &engine->postponed);
    if (task->extra.issue.has_large_output)
        lookahead_write_back(task, has_unclaimed, &engine->postponed);
    if (timed) {
        sample.time = engine->device->driver
                          ->time_of(queue->where.stream, task->extra.issue.stamp.ticket, false)
                          .duration;
        timing_add(task->codelet, engine->device, sample);
    }
    bool calls_back = task->extra.callback != NULL;
    task_conclude(task);
    if (calls_back) { /* the callback may have called cudaSetDevice */
        device_leave(engine->device);
        *status = device_make_current(engine->device);
    }
    engine->has_retired = true;
    return true;
}
