#include "sched/dispatch.h"

#include "graph/body.h"
#include "graph/frame.h"
#include "policy/placement.h"
#include "policy/timing.h"
#include "sched/cpu_queues.h"
#include "sched/device_queues.h"
#include "sched/exclusion.h"
#include "sched/grant.h"
#include "sched/internal_tasks.h"

/* Ties the task to a stream if `.on` names one, or if it has scratch copies, which belong to one
 * worker and must be known before the claim. False if the task has got a cause instead. */
static bool tie_to_stream(struct task *task) {
    static _Atomic unsigned turn;
    struct task_extra *extra = &task->extra;
    int first_worker = stream_worker(extra->device->streams);
    if (tied_worker(extra->on) >= 0)
        extra->tied_stream = (unsigned short)(1 + tied_worker(extra->on) - first_worker);
    else if (extra->has_scratch && (timing_is_tiny(extra->timing) || task->codelet->key.one_stream))
        extra->tied_stream = 1;
    else if (extra->has_scratch)
        extra->tied_stream = (unsigned short)(1 + atomic_fetch_add(&turn, 1) %
                                                      (unsigned)extra->device->stream_count);
    if (extra->has_scratch)
        task_take_scratch(task, first_worker + extra->tied_stream - 1);
    return !extra->cause;
}

static void place(struct task *task) {
    bool may_weigh_cpus =
        task->codelet->device_count > 0 && placement_allows_cpus(task->codelet, task->extra.on);
    if (!placement_choose(task, may_weigh_cpus ? cpu_queues_time() : 0))
        return; /* the task is delayed, and dispatch_unbook will place it */
    task_mark_placed(task);
    if (!task->extra.device)
        cpu_queues_push(task);
    else if (!tie_to_stream(task) || !device_queue_push(task))
        dispatch_again(task);
}

void dispatch_unbook(struct task *task) {
    for (struct task *delayed = placement_forget(task), *next; delayed; delayed = next) {
        next = delayed->next;
        place(delayed);
    }
}

void dispatch_again(struct task *task) {
    if (task->kind == TASK_HINT) {
        dispatch(internal_task_end(task)); /* it is done, or its device has no room or is lost */
        return;
    }
    dispatch_unbook(task);
    task_mark_unplaced(task);
    place(task);
}

static void dispatch_body(struct task *task) {
    if (task->special && task->extra.commutes && !exclusion_enter(task, EXCLUDE_COMMUTERS))
        return;
    /* A simulated stream waits with its body, so the children run in their parent's turn. */
    if (!(settings.checks & CHECK_SERIAL) || (task->is_child && task->parent->stays_on_host) ||
        exclusion_enter(task, EXCLUDE_ALL))
        place(task);
}

/* If the node ends right here, returns the nodes that it released. */
static struct task *dispatch_one(struct task *task) {
    if (task->cpu_only || task_is(task, IN(DEFERRED) | IN(JOINING))) {
        cpu_queues_push(task);
    } else if (unlikely(settings.checks) && load_relaxed(&task->frame)) {
        frame_count_finished(load_relaxed(&task->frame)); /* see children_ask_to_run_alone */
    } else if (task->kind == TASK_BODY) {
        dispatch_body(task);
    } else if (task->kind == TASK_HOLD) {
        return grant_dispatch(task);
    } else if (!task->extra.device) {
        return internal_task_run(task);
    } else { /* a prefetch */
        task_mark_placed(task);
        return device_queue_push(task) ? NULL : internal_task_end(task);
    }
    return NULL;
}

void dispatch(struct task *ready) {
    assert_no_lock_held();
    while (ready) {
        struct task *task = ready;
        ready = task->next;
        for (struct task *more = dispatch_one(task), *next; more; more = next) {
            next = more->next;
            task_push(&ready, more);
        }
    }
}

void dispatch_parked(struct parked *parked) {
    assert_no_lock_held();
    while (parked) {
        struct task *task = CONTAINER_OF(parked, struct task, parked);
        parked = parked->next;
        if (task->kind != TASK_BODY && !task->extra.device)
            dispatch(dispatch_one(task));
        else if (!task->extra.device || task_is(task, IN(DEFERRED) | IN(WRITING_BACK)))
            cpu_queues_push(task);
        else if (!device_queue_push(task))
            dispatch_again(task);
    }
}
