#include "sched/conclude.h"

#include "base/user_code.h"
#include "data/parking.h"
#include "graph/body.h"
#include "graph/event.h"
#include "graph/frame.h"
#include "graph/order.h"
#include "profile/slices.h"
#include "sched/dispatch.h"
#include "sched/exclusion.h"

#include <stdlib.h>

static void note_failure(const struct task *task) {
    if (!task->extra.is_implicit) /* its poison tells of it */
        node_report_failure(task, task->extra.cause);
    if (task->extra.has_event)
        event_note_failure(task, task->extra.cause);
}

void task_record(struct task *task) {
    struct task_extra *extra = task_extra(task);
    if (!extra->cause)
        extra->cause = event_failure_before(task);
    data_record(task->operands, task->operand_count, &extra->cause);
    if (extra->cause)
        note_failure(task);
}

struct task *task_release(struct task *task) {
    /* The pins and exclusions go first, since the handles may be freed once the successors are
     * released. A task that has timed out keeps its pins until its body returns. */
    if (unlikely(task->extra.room) && !task_has_timed_out(task))
        task_leave_host(task);
    struct task *rivals = task->extra.commutes ? exclusion_leave(task, EXCLUDE_COMMUTERS) : NULL;
    struct task *ready = order_release(task), **end = &ready;
    while (rivals && *end)
        end = &(*end)->next;
    if (rivals)
        *end = rivals;
    return ready;
}

/* A child's shadows lie in the data of its highest ancestor, which must stay too. Without memory to
 * remember that, only the shadows are seized. */
static void seize_above(struct task *task, struct cause *cause) {
    GRAPH_LOCK_SCOPE;
    const struct frame *top = task->parent;
    while (load_relaxed(&top->parent))
        top = load_relaxed(&top->parent);
    const struct task *ancestor = top->task;
    struct operand *roots = task->extra.seized_above =
        calloc(ancestor->operand_count + 1, sizeof *roots);
    for (size_t i = 0; roots && i < ancestor->operand_count; i++) {
        if (operand_is_scratch(&ancestor->operands[i]))
            continue;
        data_seize(&ancestor->operands[i], 1, cause);
        roots++->handle = handle_root(ancestor->operands[i].handle);
    }
}

void task_seize(struct task *task, struct cause *cause) {
    if (task->is_child)
        seize_above(task, cause);
    atomic_fetch_add(&graph.other_slots, 1);
    atomic_fetch_add(&graph.zombies, 1);
    data_seize(task->operands, task->operand_count, cause);
}

static void free_task(struct task *task) {
    if (task->extra.finalize)
        task->extra.finalize(task);
    slot_free(task);
}

/* Called twice for a task that timed out: when it has been concluded, and when its body has
 * returned. The two may race, and the second frees the slot. */
void task_reap(struct task *task) {
    if (!slot_let_go(task))
        return;
    task_leave_host(task);
    data_unseize(task->operands, task->operand_count);
    for (const struct operand *root = task->extra.seized_above; root && root->handle; root++)
        data_unseize(root, 1);
    free(task->extra.seized_above);
    free_task(task);
    atomic_fetch_sub(&graph.other_slots, 1);
    atomic_fetch_sub(&graph.zombies, 1);
}

/* For the `serial` check, under which one task runs at a time. */
static void let_next_task_run(struct task *task) {
    if (unlikely(task->extra.exclusions))
        dispatch(exclusion_leave(task, EXCLUDE_ALL));
}

/* Makes the task wait for the event that its body gave to rigel_defer. Says whether the task now
 * belongs to whoever completes that event. A task may wait twice: as a successor of the event's
 * node, and then parked until that node retires, because a device's task releases its successors
 * long before its event is complete. */
static bool wait_for_event(struct task *task) {
    struct task_extra *extra = &task->extra;
    bool is_first = task_phase(task) != PHASE_DEFERRED;
    if (is_first)
        task_mark_deferred(task);
    let_next_task_run(task);
    graph_lock(); /* keeps the slot from reuse while it is still shown as running */
    const struct task *node = slot_if_live(extra->ends_after.node, extra->ends_after.serial);
    bool is_endless = node && is_first && deadlock_find_endless_task(task, node);
    bool waits =
        node && !is_endless &&
        ((is_first && order_postpone(task)) || park_behind(node->extra.issue.stamp, &task->parked));
    if (waits)
        show_running(NULL);
    graph_unlock();
    if (waits)
        return true;

    extra->cause = is_endless ? cause_new(RIGEL_ETASK, "%s", status_message())
                              : event_failure(extra->ends_after.serial);
    slice_late_failure(task, extra->cause);
    if (extra->cause && !order_has_released(task))
        task_record(task);
    else if (extra->cause) /* its handles may be gone */
        note_failure(task);
    return false;
}

/* Brings the output of a device's task that `writes_held_memory` into the program's buffers. Says
 * whether the task is parked, and so belongs to whoever ends that copy. */
static bool write_back(struct task *task) {
    if (task_phase(task) != PHASE_WRITING_BACK) {
        task_mark_writing_back(task);
        for (struct operand *operand = task->operands;
             operand < task->operands + task->operand_count; operand++) {
            /* An operand with a role keeps its mode, by which exclusion.c finds it. */
            bool comes = (operand->mode & RIGEL_WRITE) && !operand_is_scratch(operand) &&
                         (operand->role || handle_has_home(operand->handle));
            operand->mode = comes ? RIGEL_READ_WRITE : 0;
        }
    }
    graph_lock(); /* as in wait_for_event */
    struct claim claim = task_claim(task);
    bool waits = data_claim_on_host(&claim, TO_MOVE_TO_BUFFERS) == CLAIM_PARKED;
    if (waits)
        show_running(NULL);
    graph_unlock();
    if (!waits && task->extra.cause)
        task_record(task);
    return waits;
}

/* Places a task again after its probation has failed. */
static void run_again(struct task *task) {
    task->extra.issue = (struct issue){0};
    task->extra.ends_after = (struct after){0};
    task->extra.called_fail = false;
    task->extra.tied_stream = 0;
    show_running(NULL);
    dispatch_again(task);
}

static void run_callback(void *arg) {
    struct task_extra *extra = arg;
    if (extra->cause)
        status_show(cause_message(extra->cause));
    extra->callback(extra->callback_arg, extra->cause ? cause_collect(extra->cause) : RIGEL_OK);
}

void task_conclude(struct task *task) {
    assert_no_lock_held();
    assert(task_is(task,
                   IN(FINISHED) | IN(RETIRED) | IN(DEFERRED) | IN(WRITING_BACK) | IN(TIMED_OUT)));
    struct task_extra *extra = &task->extra;
    show_running(task); /* for its callback */
    dispatch_unbook(task);
    if (extra->issue.runs_again && !extra->cause) {
        run_again(task);
        return;
    }
    if (extra->ends_after.serial && !extra->cause && task_phase(task) != PHASE_WRITING_BACK &&
        wait_for_event(task))
        return;
    if (unlikely(extra->writes_held_memory) && extra->device && !extra->cause && write_back(task))
        return;
    if (unlikely(task_is(task, IN(DEFERRED) | IN(WRITING_BACK))))
        task_mark_finished(task);

    if (!order_has_released(task))
        dispatch(task_release(task));
    if (extra->callback && this_thread.running)
        body_call_back(task, run_callback, extra);
    else if (extra->callback) /* the watchdog would not see it otherwise */
        user_code_notify((struct user_code){"the callback of a task of", task->codelet->key.name},
                         run_callback, extra);
    if (extra->signals)
        dispatch(event_complete(extra->signals, extra->cause));
    let_next_task_run(task);

    show_running(NULL);
    struct accounts accounts = accounts_of(task);
    if (unlikely(task_phase(task) == PHASE_TIMED_OUT)) {
        slot_keep_as_zombie(task);
        task_reap(task);
    } else {
        free_task(task);
    }
    dispatch(accounts_settle(accounts));
}
