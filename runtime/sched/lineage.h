/* A body that submits its own next round makes a chain of parents, each of which has returned and
 * waits only for the next. This takes such ancestors out, so that the loop runs in constant memory.
 * For a body's thread, with no lock held. */
#ifndef RIGEL_SCHED_LINEAGE_H
#define RIGEL_SCHED_LINEAGE_H

#include "graph/frame.h"

enum {
    FIRST_PRUNING = 64, /* the depth; the next is at twice the depth that is left, and this more */
    MOST_DEPTH = 100000
};

static inline bool lineage_is_due(const struct task *task) {
    return task->is_child &&
           load_relaxed(&task->parent->depth) >= load_relaxed(&task->parent->prune_at);
}

/* Call it if lineage_is_due, before the task's frame is opened. */
void lineage_prune(const struct task *task);

#endif
