#include "watch/time_limit.h"

#include "base/log.h"
#include "cpu/execute.h"
#include "graph/identity.h"
#include "profile/slices.h"
#include "sched/conclude.h"
#include "sched/teams.h"

/* The bodies that wait for children on a stuck worker cannot go on either. They are put behind the
 * task, along `timed_out_with`. */
static void claim_waiting_bodies(const struct cpu_worker *worker, struct task *task) {
    const struct frame *own = load_acquire(&task->frame);
    struct task **end = &task->extra.timed_out_with;
    EACH_NODE (node) {
        const struct frame *frame = load_acquire(&node->frame);
        if (frame && frame->worker == worker && !(own && frame_descends_from(frame, own)) &&
            task_time_out(node, PHASE_RUNNING)) {
            *end = node;
            end = &task_extra(node)->timed_out_with;
        }
    }
    *end = NULL;
}

bool time_limit_claim(struct cpu_worker *worker, struct task *task) {
    assert_held(&graph.lock);
    /* The other side is returns_in_time in cpu/execute.c, which clears `stuck` if it loses the race
     * for the phase. So `stuck` must be set before that race. */
    atomic_store(&worker->stuck, true);
    if (!task_time_out(task, PHASE_RUNNING)) {
        atomic_store(&worker->stuck, false);
        return false;
    }
    claim_waiting_bodies(worker, task);
    return true;
}

/* The body's later children have no ancestors, since those may end now. */
static void cut_from_parent(const struct task *task) {
    GRAPH_LOCK_SCOPE;
    struct frame *frame = load_acquire(&task->frame);
    if (frame)
        store_release(&frame->parent, NULL);
}

void time_limit_conclude(const struct cpu_worker *worker, struct task *first) {
    struct cause *cause = cause_new(
        RIGEL_ETIMEOUT, "%s passed its time limit of %s on %s, and may still be running%s",
        task_label(first).chars, duration_of(first->codelet->timeout).chars, worker->name,
        identity_hint(first).chars);
    log_line(LOG_ERROR, "%s", cause_message(cause));
    if (worker->index >= 0)
        teams_dismiss(worker);
    for (struct task *task = first; task; task = task->extra.timed_out_with)
        task_seize(task, cause);
    for (struct task *task = first, *next; task; task = next) {
        next = task->extra.timed_out_with;
        cut_from_parent(task);
        slice_late_failure(task, cause);
        task->extra.cause = cause_keep(cause);
        task_record(task);
        task_conclude(task);
    }
    cause_drop(cause);
}

static struct task *take_stranded(void) {
    struct task *task = cpu_queues_take_stranded();
    return task ? task : teams_take_stranded();
}

void time_limit_fail_stranded(void) {
    struct cause *cause = NULL;
    for (struct task *task; (task = take_stranded());) {
        if (task->kind == TASK_BODY && task_phase(task) != PHASE_JOINING &&
            !task_extra(task)->cause) {
            if (!cause)
                cause = cause_new_expected(
                    RIGEL_ETIMEOUT,
                    phrase_of("%.90s has no worker left: they are stuck in tasks that timed out",
                              task_label(task).chars)
                        .chars);
            task->extra.cause = cause_keep(cause);
        }
        execute_node(NULL, task);
    }
    cause_drop(cause);
}
