#include "sched/dispatch.h"

#include "base/settings.h"
#include "data/coherence.h"
#include "data/parking.h"
#include "graph/event.h"
#include "graph/hold.h"
#include "graph/order.h"
#include "sched/engine.h"
#include "sched/placement.h"

/* The `serial` check lets one task through at a time. The earliest unfinished one is always ready,
 * unless a hold or an event blocks it, and then waiting for it could only make a deadlock. */
static struct {
    struct lock lock;
    struct heap waiting;
    bool closed;
} gate;

/* Queues `arriving` and reopens the gate, as asked; then lets a task through if it is open. */
static void work_gate(struct task *arriving, bool reopen) {
    lock_take(&gate.lock);
    if (arriving)
        heap_push(&gate.waiting, arriving);
    struct task *task = gate.closed && !reopen ? NULL : heap_pop(&gate.waiting);
    gate.closed = task || (gate.closed && !reopen);
    lock_drop(&gate.lock);
    if (task) {
        task_extra(task)->passed_gate = true;
        dispatch_place(task);
    }
}

void dispatch_place(struct task *task) {
    while (placement_choose(task))
        if (engine_accept(task))
            return;
    workers_push(task);
}

static void wake_owner(struct task *hold) {
    atomic_store(&hold->extra.hold.go, true);
    bell_ring(&graph.bell);
}

/* Nodes that take no time end here. Returns what they release. */
static struct task *dispatch_one(struct task *task) {
    struct task *ready = NULL;
    if (task->cpu_only) {
        workers_push(task);
    } else if (task->kind == TASK_BODY && (settings.checks & CHECK_SERIAL)) {
        work_gate(task, false);
    } else if (task->kind == TASK_BODY) {
        dispatch_place(task);
    } else if (task->kind == TASK_DISCARD) {
        data_discard(task->operands[0].handle);
        ready = order_release(task);
        slot_free(task);
        worker_count_finished(this_thread.worker);
    } else if (task->extra.hold.withdrawn) {
        ready = order_release(task);
        hold_free(task);
    } else {
        wake_owner(task);
    }
    return ready;
}

void dispatch(struct task *ready) {
    while (ready) {
        struct task *task = ready;
        ready = task->next;
        for (struct task *more = dispatch_one(task), *next; more; more = next) {
            next = more->next;
            more->next = ready;
            ready = more;
        }
    }
}

void dispatch_parked(struct parked *parked) {
    while (parked) {
        struct task *task = CONTAINER_OF(parked, struct task, parked);
        parked = parked->next;
        if (task->kind == TASK_HOLD && !task->cpu_only)
            wake_owner(task);
        else if (!task->extra.device)
            workers_push(task);
        else if (!engine_accept(task))
            dispatch_place(task);
    }
}

bool task_park_on_events(struct task *task, const struct device *device, uint64_t *waits) {
    if (!task->extra.after_count || devices.count == 0)
        return false;
    bool parked = false;
    lock_take(&graph.lock); /* keeps the predecessors' slots from reuse */
    for (size_t i = 0; !parked && i < task->extra.after_count; i++) {
        const struct task *node =
            slot_if_live(task->extra.after[i].node, task->extra.after[i].serial);
        struct stamp stamp = node ? node->extra.stamp : (struct stamp){0};
        if (stamp_is_retired(stamp))
            continue;
        if (waits && stamp.stream->device == device) {
            uint64_t *wait = &waits[stamp.stream - device->streams];
            *wait = MAX(*wait, stamp.ticket);
            continue;
        }
        lock_take(&data_lock);
        parked = park_until_retired(stamp, &task->parked);
        lock_drop(&data_lock);
    }
    lock_drop(&graph.lock);
    return parked;
}

void task_record(struct task *task) {
    struct task_extra *extra = task_extra(task);
    if (!extra->cause)
        extra->cause = event_failure_before(task);
    data_record(task->operands, task->operand_count, &extra->cause);
    extra->recorded = true;
    if (!extra->cause)
        return;
    cause_note_failure(extra->cause);
    if (extra->has_event)
        event_note_failure(task, extra->cause);
}

void task_make_zombie(struct task *task, struct cause *cause) {
    task->extra.is_zombie = true;
    atomic_fetch_add(&graph.other_slots, 1);
    atomic_fetch_add(&graph.zombies, 1);
    data_seize(task->operands, task->operand_count, cause);
}

void task_bury(struct task *task) {
    if (!slot_let_go(task))
        return;
    data_unseize(task->operands, task->operand_count);
    slot_free(task);
    atomic_fetch_sub(&graph.other_slots, 1);
    atomic_fetch_sub(&graph.zombies, 1);
}

static void run_callback(struct task_extra *extra) {
    if (extra->cause)
        status_show(cause_message(extra->cause));
    extra->callback(extra->callback_arg, extra->cause ? cause_collect(extra->cause) : RIGEL_OK);
}

void task_conclude(struct task *task, task_post *post) {
    struct task_extra *extra = &task->extra;
    placement_forget(task);
    if (!order_has_released(task))
        dispatch(order_release(task));
    if (extra->callback)
        run_callback(extra);
    if (extra->signals)
        dispatch(event_complete(extra->signals, extra->cause));
    if (extra->passed_gate)
        work_gate(NULL, true);
    if (post)
        store_release(post, NULL);
    if (extra->is_zombie) {
        slot_mark_ended(task);
        task_bury(task);
    } else {
        slot_free(task);
    }
    worker_count_finished(this_thread.worker);
}
