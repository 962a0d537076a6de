#include "sched/children.h"

#include "data/coherence.h"
#include "data/scratch.h"
#include "profile/arrows.h"
#include "sched/dispatch.h"
#include "sched/exclusion.h"
#include "sched/lineage.h"

#include <stdlib.h>

static struct event_count common_wakeup; /* of the threads that are no worker's */

static void inherit(struct frame *frame, const struct task *task) {
    struct frame *parent = task_has_timed_out(task) ? NULL : task_parent(task);
    uint32_t depth = parent ? load_relaxed(&parent->depth) : 0,
             prune_at = parent ? load_relaxed(&parent->prune_at) : 0;
    store_relaxed(&frame->parent, parent);
    store_relaxed(&frame->depth, depth + 1);
    store_relaxed(&frame->prune_at, depth < prune_at ? prune_at : 2 * depth + FIRST_PRUNING);
    frame->stays_on_host = parent && parent->stays_on_host;
    if (parent && !(task->special && task->extra.scope)) {
        frame->scope = parent->scope;
        frame->top_serial = parent->top_serial;
    } else {
        frame->scope = task->special ? task->extra.scope : NULL;
        frame->top_serial = frame->serial;
    }
    int set = frame->scope ? frame->scope->worker_set : 0;
    store_release(&frame->worker_set, set && worker_sets[set].has_cpus ? set : 0);
}

COLD void children_take_out_scratch(struct task *task, int worker) {
    for (size_t i = 0; i < task->operand_count; i++)
        if (operand_is_scratch(&task->operands[i]))
            scratch_take_out(&task->operands[i], (size_t)worker);
}

struct frame *children_open(struct running_body *body, struct caller *caller) {
    struct cpu_worker *worker = caller->worker;
    struct frame *frame = frame_take(worker ? &worker->frames : NULL);
    if (unlikely(!frame))
        return NULL;
    struct task *task = frame->task = body->task;
    frame->serial = load_relaxed(&task->serial);
    inherit(frame, task);
    frame->stays_on_host |= body->call.device >= 0 || caller->drives;
    frame->worker = worker;
    frame->wakeup = worker ? &worker->wakeup : &common_wakeup;
    frame->buffers = body->call.data;
    frame->is_spoiled = frame->has_outside_edges = false;
    frame->scratch_worker = -1;
    if (unlikely(task->special) && task->extra.has_scratch && worker && !task_is_checked(task)) {
        frame->scratch_worker = worker->index;
        children_take_out_scratch(task, worker->index);
    }
    store_release(&task->frame, frame);
    return body->frame = frame;
}

void children_sleep(struct frame *frame, int64_t most) {
    frame_publish(frame);
    atomic_store(&frame->is_asleep, most == 0);
    while (frame_pending(frame) > most)
        WAIT_UNLESS(frame_pending(frame) <= most, frame->wakeup, 0, most ? MILLISECOND : FOREVER);
    atomic_store(&frame->is_asleep, false);
}

void children_close_slowly(struct frame *frame, bool goes_on) {
    graph_lock();
    struct implicit_tasks implicit = implicit_begin(task_site(frame->task));
    shadows_close(frame, goes_on, &implicit);
    graph_unlock();
    dispatch(implicit.ready);
}

void children_note_result(struct frame *frame, int result, const struct execution_place *where) {
    if (!result || load_acquire(&frame->cause))
        return;
    struct cause *cause = body_outcome(result, frame->task, where);
    frame_fail(frame, cause);
    cause_drop(cause);
}

/* An operand that is listed again has the same copy, and no mode. */
COLD void children_put_back_scratch(struct task *task, int worker) {
    for (struct operand *operand = task->operands; operand < task->operands + task->operand_count;
         operand++) {
        struct handle *copy = operand->handle;
        if (!operand_is_scratch(operand) || !operand->mode ||
            scratch_put_back(operand, (size_t)worker))
            continue;
        graph_lock(); /* a report may be reading the operands */
        for (struct operand *same = operand; same < task->operands + task->operand_count; same++)
            if (same->handle == copy)
                *same = (struct operand){handle_origin(copy), 0, same->rank, same->role, 0};
        graph_unlock();
        data_destroy(copy);
        free(copy);
    }
}

bool children_let_others_run(struct frame *frame) {
    struct task *task = frame->task;
    /* A simulated stream keeps its turn, since the next task might need that stream. */
    if (!(settings.checks & CHECK_SERIAL) || frame->stays_on_host || task_has_timed_out(task) ||
        !(task->extra.exclusions & EXCLUDE_ALL))
        return false;
    dispatch(exclusion_leave(task, EXCLUDE_ALL));
    return true;
}

/* dispatch counts the task's turn as the end of a child. */
bool children_ask_to_run_alone(struct frame *frame) {
    bool must_wait = !exclusion_enter(frame->task, EXCLUDE_ALL);
    frame->unjoined += must_wait;
    return must_wait;
}

struct cause *children_end(struct frame *frame, struct cpu_worker *worker) {
    if (unlikely(load_relaxed(&frame->path)))
        arrows_end_parent(frame);
    if (unlikely(frame->scratch_worker >= 0))
        children_put_back_scratch(frame->task, frame->scratch_worker);
    if (unlikely(frame->operand_index.room))
        index_map_clear(&frame->operand_index);
    if (unlikely(shadows_are_too_many(frame))) {
        GRAPH_LOCK_SCOPE;
        shadows_free(frame);
    }
    struct cause *cause = load_acquire(&frame->cause);
    store_relaxed(&frame->cause, NULL);
    children_let_go(frame, worker);
    return cause;
}

bool children_join(struct frame *frame) {
    do {
        frame_take_over(frame);
        if (frame_pending(frame) > 0) {
            struct task *task = frame->task;
            show_running(NULL); /* first: another thread may free its slot */
            if (frame_leave(frame))
                return false;
            show_running(task);
            frame_take_over(frame);
        }
    } while (children_close(frame, false));
    return true;
}

struct cause *children_outcome(int result, struct task *task, const struct execution_place *where) {
    struct frame *frame = load_relaxed(&task->frame);
    if (likely(!frame))
        return body_outcome(result, task, where);
    children_note_result(frame, result, where);
    do
        children_sleep(frame, 0);
    while (children_close(frame, false));
    return children_end(frame, NULL);
}
