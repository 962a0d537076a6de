#include "sched/dispatch.h"

#include "base/settings.h"
#include "base/user_code.h"
#include "data/coherence.h"
#include "data/parking.h"
#include "engine/engine.h"
#include "graph/deadlock.h"
#include "graph/event.h"
#include "graph/hold.h"
#include "graph/order.h"
#include "policy/placement.h"
#include "profile/slices.h"
#include "sched/exclusion.h"
#include "sched/internal_tasks.h"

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

/* A private copy belongs to one worker, so such a task is tied to a stream before it is claimed. */
static bool tie_to_stream(struct task *task) {
    static _Atomic unsigned turn;
    struct task_extra *extra = &task->extra;
    int first_worker = cpus.count + extra->device->streams->id;
    if (is_tied_to_worker(extra->on))
        extra->tied_stream = (unsigned short)(1 + tied_worker(extra->on) - first_worker);
    else if (extra->has_privates)
        extra->tied_stream = (unsigned short)(1 + atomic_fetch_add(&turn, 1) %
                                                      (unsigned)extra->device->stream_count);
    if (extra->has_privates)
        extra->cause = task_take_privates(task, first_worker + extra->tied_stream - 1);
    return !extra->cause;
}

static void unbook(struct task *task);

static void place(struct task *task) {
    while (placement_choose(task)) {
        if (!task->extra.device) {
            workers_push(task);
            return;
        }
        if (tie_to_stream(task) && engine_accept(task))
            return;
        unbook(task);
    }
}

/* Ends the task's booking, and places the tasks that were waiting to hear how long it took. */
static void unbook(struct task *task) {
    for (struct task *held = placement_forget(task), *next; held; held = next) {
        next = held->next;
        place(held);
    }
}

void dispatch_place(struct task *task) {
    if (task->kind == TASK_HINT) {
        dispatch(internal_task_end(task)); /* its device had no room, or is lost */
        return;
    }
    unbook(task);
    place(task);
}

struct task *task_release(struct task *task) {
    /* First, since the handles may go once the successors are released. */
    struct task *contenders = task->extra.has_exclusion ? exclusion_leave(task) : NULL;
    struct task *ready = order_release(task), **end = &ready;
    while (contenders && *end)
        end = &(*end)->next;
    if (contenders)
        *end = contenders;
    return ready;
}

static void wake_owner(struct task *hold) {
    struct event_count *wakeup =
        graph_wakeup_for(hold); /* first: the owner may not need it to go on */
    atomic_store(&hold->extra.hold.go, true);
    event_count_notify(wakeup);
}

static void dispatch_body(struct task *task) {
    if (task->special && task->extra.commutes && !task->extra.has_exclusion &&
        !exclusion_enter(task))
        return;
    if (settings.checks & CHECK_SERIAL)
        work_gate(task, false);
    else
        place(task);
}

/* A failure is only passed on, so it stays uncollected. */
static struct task *grant_loan(struct task *hold) {
    struct task_extra *extra = &hold->extra;
    if (this_thread.later_external_holds) { /* or callbacks that end their loans would nest without
                                               bound */
        hold->next = *this_thread.later_external_holds;
        *this_thread.later_external_holds = hold;
        return NULL;
    }
    if (data_claim_on_host(&(struct claim){hold->operands, 1, &hold->parked, &extra->cause, 0}) ==
        CLAIM_PARKED)
        return NULL;
    data_record(hold->operands, 1, &extra->cause);
    rigel_buffer buffer = extra->cause ? (rigel_buffer){0} : hold->operands[0].handle->host;
    struct task *ready = NULL;
    lock_take(&graph.lock);
    if (extra->cause)
        ready = hold_end(hold);
    else
        hold_grant(hold);
    lock_drop(&graph.lock);

    this_thread.later_external_holds = &ready;
    user_code_notify((struct user_code){"the callback of a loan from", hold->submitter->file},
                     hold_call_back, &(struct hold_outcome){hold, buffer});
    this_thread.later_external_holds = NULL;
    hold_free(hold);
    worker_count_finished(this_thread.worker);
    return ready;
}

static struct task *dispatch_hold(struct task *hold) {
    if (hold_is_external(hold))
        return grant_loan(hold);
    if (!hold->extra.hold.withdrawn) {
        wake_owner(hold);
        return NULL;
    }
    if (hold->extra.cause) {
        if (data_claim_on_host(&(struct claim){hold->operands, 1, &hold->parked, &hold->extra.cause,
                                               0}) == CLAIM_PARKED)
            return NULL;
        data_record(hold->operands, 1, &hold->extra.cause);
    }
    struct task *ready = order_release(hold);
    hold_free(hold);
    return ready;
}

/* Nodes that take no time end here. Returns what they release. */
static struct task *dispatch_one(struct task *task) {
    if (task->cpu_only || (task->special && task->extra.is_ending))
        workers_push(task);
    else if (task->kind == TASK_BODY)
        dispatch_body(task);
    else if (task->kind == TASK_HOLD)
        return dispatch_hold(task);
    else if (!task->extra.device)
        return internal_task_run(task);
    else if (!engine_accept(task))
        return internal_task_end(task);
    return NULL;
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
        if (task->kind != TASK_BODY && !task->extra.device)
            dispatch(dispatch_one(task));
        else if (!task->extra.device || task->extra.is_ending || task->extra.is_coming_home)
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
    cause_note_failure(extra->cause, task_source(task));
    if (extra->has_event)
        event_note_failure(task, extra->cause);
}

void task_make_zombie(struct task *task, struct cause *cause) {
    task->extra.is_zombie = true;
    atomic_fetch_add(&graph.other_slots, 1);
    atomic_fetch_add(&graph.zombies, 1);
    data_seize(task->operands, task->operand_count, cause);
}

static void free_task(struct task *task) {
    if (task->extra.finalize)
        task->extra.finalize(task);
    slot_free(task);
}

void task_bury(struct task *task) {
    if (!slot_let_go(task))
        return;
    data_unseize(task->operands, task->operand_count);
    free_task(task);
    atomic_fetch_sub(&graph.other_slots, 1);
    atomic_fetch_sub(&graph.zombies, 1);
}

static void run_callback(void *arg) {
    struct task_extra *extra = arg;
    if (extra->cause)
        status_show(cause_message(extra->cause));
    extra->callback(extra->callback_arg, extra->cause ? cause_collect(extra->cause) : RIGEL_OK);
}

static void leave_gate(struct task *task) {
    if (task->extra.passed_gate) {
        task->extra.passed_gate = false;
        work_gate(NULL, true);
    }
}

/* A device task releases its successors when it is issued, long before its event is complete. */
static bool park_behind(struct task *task, const struct task *node) {
    lock_take(&data_lock);
    bool parked = park_until_retired(node->extra.stamp, &task->parked);
    lock_drop(&data_lock);
    return parked;
}

/* Says whether the task now belongs to whoever completes the event that it is deferred to. */
static bool postpone(struct task *task, running_task *running) {
    struct task_extra *extra = &task->extra;
    bool is_first = !extra->is_ending;
    extra->is_ending = true;
    leave_gate(task);
    lock_take(&graph.lock);
    const struct task *node = slot_if_live(extra->ends_after.node, extra->ends_after.serial);
    bool is_endless = node && is_first && deadlock_find_endless_task(task, node);
    bool waits =
        node && !is_endless && ((is_first && order_postpone(task)) || park_behind(task, node));
    if (waits && running)
        store_release(running, NULL);
    lock_drop(&graph.lock);
    if (waits)
        return true;
    struct cause *cause = is_endless ? cause_new(RIGEL_ETASK, "%s", status_message()) : NULL;
    extra->cause = cause ? cause : event_failure(extra->ends_after.serial);
    slice_late_failure(task, extra->cause);
    if (extra->cause && !order_has_released(task)) {
        task_record(task);
    } else if (extra->cause) { /* its handles may be gone */
        cause_note_failure(extra->cause, task_source(task));
        event_note_failure(task, extra->cause);
    }
    return false;
}

/* Says whether the task now belongs to whoever ends a copy of what it wrote. */
static bool wait_for_outputs(struct task *task, running_task *running) {
    struct task_extra *extra = &task->extra;
    for (size_t i = 0; !extra->is_coming_home && i < task->operand_count; i++) {
        struct operand *operand = &task->operands[i];
        bool comes = (operand->mode & RIGEL_WRITE) && !operand_is_private(operand) &&
                     (operand->role ||
                      handle_has_home(operand->handle)); /* exclusion.c needs a role's mode */
        operand->mode = comes ? RIGEL_READ_WRITE : 0;
    }
    extra->is_coming_home = true;
    lock_take(&graph.lock); /* keeps the slot from reuse while it is posted */
    struct claim claim = {task->operands, task->operand_count, &task->parked, &extra->cause, 0};
    bool waits = data_claim_to_move(&claim, true) == CLAIM_PARKED;
    if (waits && running)
        store_release(running, NULL);
    lock_drop(&graph.lock);
    if (!waits && extra->cause)
        task_record(task);
    return waits;
}

static void run_again(struct task *task, running_task *running) {
    struct task_extra *extra = &task->extra;
    extra->runs_again = extra->recorded = extra->is_cold = extra->called_fail = false;
    extra->ends_after = (struct after){0};
    extra->stamp = (struct stamp){0};
    extra->next_issued = NULL;
    extra->tied_stream = 0;
    if (running)
        store_release(running, NULL);
    place(task);
}

void task_conclude(struct task *task, running_task *running) {
    struct task_extra *extra = &task->extra;
    unbook(task);
    if (extra->runs_again && !extra->cause) {
        run_again(task, running);
        return;
    }
    if (extra->ends_after.serial && !extra->cause && postpone(task, running))
        return;
    if (unlikely(extra->writes_held_memory) && extra->device && !extra->cause &&
        wait_for_outputs(task, running))
        return;
    if (!order_has_released(task))
        dispatch(task_release(task));
    if (extra->callback && running)
        body_call_back(task, run_callback, extra);
    else if (extra->callback) /* the watchdog cannot see it on a post */
        user_code_notify((struct user_code){"the callback of a task of", task->codelet->key.name},
                         run_callback, extra);
    if (extra->signals)
        dispatch(event_complete(extra->signals, extra->cause));
    leave_gate(task);
    if (running)
        store_release(running, NULL);
    if (extra->is_zombie) {
        slot_mark_ended(task);
        task_bury(task);
    } else {
        free_task(task);
    }
    worker_count_finished(this_thread.worker);
}
