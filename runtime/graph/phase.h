/* The phase of a node, and one function for each transition. docs/architecture.md has the diagram.
 *
 * One thread at a time owns a node, and only the owner changes its phase. Ownership passes with the
 * node: to whoever releases its last predecessor, takes it from a queue, or wakes it from being
 * parked. The one exception is a time limit, where the watchdog and the worker race by
 * compare-and-swap. Any thread may read the phase; under the graph lock the slot is not reused. */
#ifndef RIGEL_GRAPH_PHASE_H
#define RIGEL_GRAPH_PHASE_H

#include "graph/task.h"

enum phase {
    PHASE_FREE,         /* the slot holds no node, or one that is still being prepared */
    PHASE_WAITING,      /* for its predecessors */
    PHASE_READY,        /* an event stays here until it is signalled */
    PHASE_PLACED,       /* queued for the CPUs or for one device */
    PHASE_FETCHING,     /* its data is being brought; on a device, its memory is reserved */
    PHASE_GRANTED,      /* a hold: the program has the data */
    PHASE_RUNNING,      /* a CPU worker is in its body */
    PHASE_JOINING,      /* its body has returned, and its children have yet to end */
    PHASE_ISSUED,       /* on a device's stream */
    PHASE_FINISHED,     /* it has run, failed or been skipped */
    PHASE_RETIRED,      /* finished, and taken off its stream */
    PHASE_DEFERRED,     /* finished, but waiting for the event of rigel_defer */
    PHASE_WRITING_BACK, /* finished, but its output has yet to reach memory the program holds */
    PHASE_TIMED_OUT,    /* being failed, though its body may still run */
    PHASE_ZOMBIE        /* failed and out of the graph; keeps its slot until the body returns */
};

static inline enum phase task_phase(const struct task *task) {
    return (enum phase)atomic_load(&task->phase);
}

#define IN(name) (1U << PHASE_##name)

/* `phases` is a set, such as IN(READY) | IN(PLACED). */
static inline bool task_is(const struct task *task, unsigned phases) {
    return phases >> task_phase(task) & 1;
}

#define change_phase_with(order, task, from, to) \
    (assert(task_is(task, from)), atomic_store_explicit(&(task)->phase, to, order))
#define change_phase(task, from, to) change_phase_with(memory_order_release, task, from, to)

/* Called by order_insert. From here on, other threads may find the node. */
static inline void task_mark_waiting(struct task *task) {
    change_phase(task, IN(FREE), PHASE_WAITING);
}

/* The node's last predecessor has released it. */
static inline void task_mark_ready(struct task *task) {
    change_phase(task, IN(WAITING), PHASE_READY);
}

static inline void task_mark_placed(struct task *task) {
    change_phase(task, IN(READY), PHASE_PLACED);
}

/* The task must be placed again: its device is lost or full, it has failed its probation there, or
 * the first choice was provisional. */
static inline void task_mark_unplaced(struct task *task) {
    change_phase(task, IN(PLACED) | IN(FETCHING) | IN(RETIRED), PHASE_READY);
}

/* Nodes that only the host can run skip placement. A claim that was parked is made again. */
static inline void task_mark_fetching(struct task *task) {
    change_phase(task, IN(READY) | IN(PLACED) | IN(FETCHING), PHASE_FETCHING);
}

static inline void task_mark_granted(struct task *hold) {
    change_phase(hold, IN(FETCHING), PHASE_GRANTED);
}

/* A task whose data is only on the host has nothing to fetch. */
static inline void task_mark_running(struct task *task) {
    change_phase(task, IN(READY) | IN(PLACED) | IN(FETCHING), PHASE_RUNNING);
}

static inline void task_mark_issued(struct task *task) {
    change_phase(task, IN(FETCHING), PHASE_ISSUED);
}

/* A node can fail or be skipped in any phase from ready on. */
static inline void task_mark_finished(struct task *task) {
    change_phase(
        task, ~(IN(FREE) | IN(WAITING) | IN(FINISHED) | IN(RETIRED) | IN(TIMED_OUT) | IN(ZOMBIE)),
        PHASE_FINISHED);
}

static inline void task_mark_retired(struct task *task) {
    change_phase(task, IN(FINISHED), PHASE_RETIRED);
}

static inline void task_mark_deferred(struct task *task) {
    change_phase(task, IN(FINISHED) | IN(RETIRED), PHASE_DEFERRED);
}

static inline void task_mark_writing_back(struct task *task) {
    change_phase(task, IN(RETIRED) | IN(DEFERRED), PHASE_WRITING_BACK);
}

/* The race of a time limit. The worker whose body returns and the watchdog each try to leave
 * PHASE_RUNNING, and whoever succeeds concludes the task. A device's task has no rival, since the
 * watchdog retires it first. */

/* A task with children can time out with one of them, whatever its own limit. */
static inline bool task_return_in_time(struct task *task, bool may_time_out) {
    enum phase next = load_relaxed(&task->frame) ? PHASE_JOINING : PHASE_FINISHED;
    if (may_time_out)
        return atomic_compare_exchange_strong(&task->phase, &(uint8_t){PHASE_RUNNING},
                                              (uint8_t)next);
    change_phase(task, IN(RUNNING), (uint8_t)next);
    return true;
}

static inline bool task_time_out(struct task *task, enum phase from) {
    assert(from == PHASE_RUNNING || from == PHASE_RETIRED);
    return atomic_compare_exchange_strong(&task->phase, &(uint8_t){(uint8_t)from}, PHASE_TIMED_OUT);
}

/* The next two transitions complete the node's event. If it has one, they must be sequentially
 * consistent: see slot_wake_waiters in graph.c. A hold that is withdrawn is freed while it still
 * waits. */

static inline void task_mark_zombie(struct task *task) {
    change_phase_with(memory_order_seq_cst, task, IN(TIMED_OUT), PHASE_ZOMBIE);
}

static inline void task_mark_free(struct task *task, memory_order order) {
    change_phase_with(order, task, IN(WAITING) | IN(FINISHED) | IN(RETIRED) | IN(ZOMBIE),
                      PHASE_FREE);
}

static inline bool task_has_timed_out(const struct task *task) {
    return task_is(task, IN(TIMED_OUT) | IN(ZOMBIE));
}

/* Whether the node counts as work, which is what rigel_wait_all waits for. That call does not wait
 * for the program to end a hold or signal an event. */
static inline bool task_is_work(const struct task *task) {
    if (task->kind == TASK_HOLD)
        return task->extra.hold.callback && task_phase(task) != PHASE_GRANTED;
    return task->kind != TASK_EVENT;
}

/* Whether it is in the count of pending work. A child is not, since its parent stays there. */
static inline bool task_is_in_flight(const struct task *task) {
    return task_is_work(task) && !task->is_child;
}

#endif
