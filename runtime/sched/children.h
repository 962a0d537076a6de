/* The life of a frame: it is opened at a body's first submit, and ends after the body and all its
 * children have. For the frame's owner. cpu/execute.c has the wait of a worker, which runs
 * descendants; any other thread sleeps. */
#ifndef RIGEL_SCHED_CHILDREN_H
#define RIGEL_SCHED_CHILDREN_H

#include "base/settings.h"
#include "graph/body.h"
#include "graph/shadows.h"
#include "sched/cpu_queues.h"

/* Gives the body its frame; NULL without memory. Needs the graph lock or that of an open shard. The
 * rest needs no lock. */
struct frame *children_open(struct running_body *body, struct caller *caller);

/* Whether checks_run calls the body, on a CPU. */
static inline bool task_is_checked(const struct task *task) {
    return (settings.checks & CHECK_DATA) && !task->extra.has_overlapping_operands;
}

/* Keep a parent's scratch copies from the tasks that its worker runs before it ends. A frame does
 * that itself, unless the task is checked: the checks need the copies after the frame has ended. */
void children_take_out_scratch(struct task *task, int worker);
void children_put_back_scratch(struct task *task, int worker);

/* Sleeps until at most `most` children are pending. */
void children_sleep(struct frame *frame, int64_t most);

void children_close_slowly(struct frame *frame, bool goes_on);

/* Closes the shadows, once no child is pending. Says whether that may have added children. */
static inline bool children_close(struct frame *frame, bool goes_on) {
    if (likely(!(frame->shadow_count || frame->needs_graph_lock)) || shadows_close_quietly(frame))
        return false;
    children_close_slowly(frame, goes_on);
    return true;
}

/* Makes what a body just returned the frame's failure, unless a child has failed. */
void children_note_result(struct frame *frame, int result, const struct execution_place *where);

/* Under the `serial` check, a body lets other tasks run while it waits. The first function says
 * whether it did. The second says whether the body must wait to run alone again, which then counts
 * as one more child. */
bool children_let_others_run(struct frame *frame);
bool children_ask_to_run_alone(struct frame *frame);

/* Ends a frame that has no children and no shadows left. Returns its cause, or NULL. `worker` is
 * the calling one, or NULL. */
struct cause *children_end(struct frame *frame, struct cpu_worker *worker);

static inline void children_let_go(struct frame *frame, struct cpu_worker *worker) {
    store_relaxed(&frame->balance, 0);
    frame->unjoined = 0;
    store_relaxed(&frame->task->frame, NULL);
    frame_give_back(worker ? &worker->frames : NULL, frame);
}

/* The same for a task of the fast path whose body has just returned, if it has waited for all its
 * children, and there is nothing more to do. Says whether that is so. */
static inline bool children_end_quickly(struct frame *frame, struct cpu_worker *worker) {
    if (frame_pending(frame) || frame->shadow_count || frame->needs_graph_lock ||
        load_relaxed(&frame->cause) || shadows_are_too_many(frame) ||
        load_relaxed(&graph.has_time_limits))
        return false;
    children_let_go(frame, worker);
    return true;
}

/* For a task in PHASE_JOINING. Says whether all its children have ended; if not, the thread that
 * ends the last one dispatches it. */
bool children_join(struct frame *frame);

/* body_outcome for a body on a device's thread, which first waits for any children there. */
struct cause *children_outcome(int result, struct task *task, const struct execution_place *where);

#endif
