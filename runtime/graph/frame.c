#include "graph/frame.h"

#include <stdlib.h>

enum {
    MOVED_AT_ONCE = 64, /* between a worker's stock and the common one */
    ANCESTORS_NAMED = 3
};

_Atomic uint64_t lineage_changes;

static struct lock lock; /* covers these two */
static struct frame *unused, *all;

static void move_first(struct frame **from, struct frame **to) {
    struct frame *frame = *from;
    *from = frame->next_free;
    frame->next_free = *to;
    *to = frame;
}

struct frame *frame_take_common(struct frame_stock *stock) {
    LOCK_SCOPE(&lock);
    struct frame *frame = unused;
    if (frame) {
        unused = frame->next_free;
        for (; stock && unused && stock->count < MOVED_AT_ONCE; stock->count++)
            move_first(&unused, &stock->first);
    } else if ((frame = calloc_lines(1, sizeof *frame))) {
        list_init(&frame->lent);
        frame->next_of_all = all;
        all = frame;
    }
    return frame;
}

void frame_give_common(struct frame_stock *stock, struct frame *frame) {
    LOCK_SCOPE(&lock);
    frame->next_free = unused;
    unused = frame;
    for (int i = 0; stock && i < MOVED_AT_ONCE; i++, stock->count--)
        move_first(&stock->first, &unused);
}

void frames_close(void (*empty)(struct frame *frame)) {
    for (struct frame *frame; (frame = all);) {
        all = frame->next_of_all;
        empty(frame);
        free(frame->ends);
        free(frame);
    }
    unused = NULL;
}

/* The parent fails with the first cause, which stands for the later ones. */
void frame_fail(struct frame *frame, struct cause *cause) {
    struct cause *first = NULL;
    if (atomic_compare_exchange_strong(&frame->cause, &first, cause_keep(cause)))
        return;
    if (first != cause)
        cause_collect(cause);
    cause_drop(cause);
}

/* Stale frames may form a cycle, but the walk ends, since each step must be to a lower depth. */
bool frame_descends_from(const struct frame *frame, const struct frame *ancestor) {
    uint64_t changes = atomic_load(&lineage_changes);
    uint32_t floor = load_acquire(&ancestor->depth);
    for (uint32_t depth, above = UINT32_MAX;
         frame && (depth = load_acquire(&frame->depth)) > floor && depth < above; above = depth)
        frame = load_acquire(&frame->parent);
    return frame == ancestor && changes % 2 == 0 && changes == atomic_load(&lineage_changes);
}

/* A task that has timed out has neither a parent nor children any more, as far as waiting goes. */
struct task *frame_parent_task(const struct task *node) {
    if (!node->is_child || task_is(node, IN(FREE) | IN(TIMED_OUT) | IN(ZOMBIE)))
        return NULL;
    struct task *parent = node->parent->task;
    return task_has_timed_out(parent) ? NULL : parent;
}

void frame_describe_ancestors(const struct task *child, struct text *text) {
    const struct task *top = NULL;
    size_t count = 0;
    for (const struct task *at = child; (at = frame_parent_task(at)); top = at)
        if (++count <= ANCESTORS_NAMED)
            text_add(text, "\n  %s a child of %s", count == 1 ? "it is" : "which is",
                     task_label(at).chars);
    if (count > ANCESTORS_NAMED)
        text_add(text, "\n  %zu generations up is %s", count, task_label(top).chars);
}

void node_report_failure(const struct task *node, struct cause *cause) {
    if (node->extra.scope)
        scope_note_failure(node->extra.scope, cause);
    if (node->is_child)
        frame_fail(node->parent, cause);
    else if (!node->extra.scope)
        cause_note_failure(cause, task_source(node));
}

struct task *accounts_settle(struct accounts accounts) {
    if (accounts.scope)
        scope_count_finished(accounts.scope);
    if (accounts.has_common_slot)
        atomic_fetch_sub(&graph.other_slots, 1);
    if (accounts.parent)
        return frame_count_finished(accounts.parent);
    graph_count_finished();
    return NULL;
}
