#include "sched/lineage.h"

#include "graph/reduction.h"
#include "sched/conclude.h"
#include "sched/cpu_queues.h"
#include "sched/dispatch.h"

enum {
    WORTH_PRUNING = 16 /* ancestors that have returned */
};

static bool has_returned(const struct frame *frame) {
    return load_acquire(&frame->balance) > FRAME_LEFT / 2;
}

/* Takes no lock, so that a deep recursion whose bodies all wait stays cheap. */
static bool may_be_loop(const struct frame *frame) {
    unsigned count = 0;
    for (uint32_t depth, above = UINT32_MAX;
         frame && count < WORTH_PRUNING && (depth = load_acquire(&frame->depth)) < above;
         above = depth, frame = load_acquire(&frame->parent))
        count += has_returned(frame);
    return count == WORTH_PRUNING;
}

/* Whether nobody could tell if the task of `inner` ended before its children: it is the last child
 * of `outer`, and has no callback, event or handle that others see. Its siblings must have left no
 * partial results either, since closing the shadows merges those into the children's data. */
static bool can_end_early(const struct frame *inner, const struct frame *outer) {
    if (!has_returned(inner) || load_acquire(&outer->balance) != FRAME_LEFT + 1 ||
        outer->end_count || outer->scratch_worker >= 0)
        return false;
    const struct task *task = inner->task;
    const struct task_extra *extra = &task->extra;
    for (size_t i = 0; i < task->operand_count; i++)
        if (!handle_is_shadow(task->operands[i].handle) ||
            reduction_next_lane(task->operands[i].handle, &(size_t){0}))
            return false;
    return !(extra->has_event || extra->callback || extra->signals || extra->scope ||
             extra->finalize || extra->ends_after.serial);
}

/* The two tasks swap frames. The outer task thus waits for the inner one's children, and the inner
 * task becomes one of those, with nothing left to do but close the outer one's shadows. */
static struct task *swap_frames(struct frame *inner, struct frame *outer) {
    struct task *task = inner->task;
    task_extra(task);
    task_release(task); /* it has no siblings left, and so no successors */
    slot_recycle_readers(task, &common_readers);
    task->operand_count = 0;
    task->priority = INT32_MAX; /* or the loop would always go first */

    inner->task = outer->task;
    outer->task = task;
    store_relaxed(&inner->task->frame, inner);
    store_relaxed(&task->frame, outer);
    store_release(&inner->parent, load_relaxed(&outer->parent));
    store_release(&outer->parent, inner);
    store_release(&outer->depth, load_relaxed(&inner->depth) + 1);
    task->parent = inner;
    atomic_fetch_add(&inner->balance, 1);
    atomic_fetch_sub(&outer->balance, 1);
    return task;
}

static void renumber(struct frame *frame) {
    uint32_t depth = 1;
    for (const struct frame *at = frame; (at = load_relaxed(&at->parent));)
        depth++;
    store_relaxed(&frame->prune_at, depth); /* so the new frame still gets a limit of its own */
    for (; frame; frame = load_relaxed(&frame->parent))
        store_release(&frame->depth, depth--);
}

void lineage_prune(const struct task *task) {
    if (!may_be_loop(task->parent))
        return;
    if (this_thread.worker)
        this_thread.worker->owes_turn = true;
    struct task *ended = NULL;
    graph_lock();
    if (!task_has_timed_out(task)) {
        atomic_fetch_add(&lineage_changes, 1);
        for (struct frame *inner = task->parent, *outer; (outer = load_relaxed(&inner->parent));)
            if (can_end_early(inner, outer))
                task_push(&ended, swap_frames(inner, outer));
            else
                inner = outer;
        renumber(task->parent);
        atomic_fetch_add(&lineage_changes, 1);
    }
    graph_unlock();
    dispatch(ended);
}
