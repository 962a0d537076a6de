/* Keeps ready tasks from running side by side although the graph does not order them. A task that
 * cannot enter is queued here, and comes back from the exclusion_leave of another. For the task's
 * owner, with no lock held. */
#ifndef RIGEL_SCHED_EXCLUSION_H
#define RIGEL_SCHED_EXCLUSION_H

#include "graph/task.h"

/* A task that needs both kinds takes them in this order. */
enum exclusion_kind {
    /* The handles of its commuting writes, until it releases its successors. */
    EXCLUDE_COMMUTERS = 1,
    /* Every other task, until it has ended, for the `serial` check. Contenders go in the order of
     * submission. The earliest unfinished task is always among them, unless a hold or an event
     * blocks it, and then waiting for it could only make a deadlock. */
    EXCLUDE_ALL = 2
};

/* Says whether the task has that exclusion now. If not, it has been queued. */
bool exclusion_enter(struct task *task, enum exclusion_kind kind);

/* Gives up that exclusion, if the task has it. Returns the queued tasks that have entered in its
 * place, along `next`. */
struct task *exclusion_leave(struct task *task, enum exclusion_kind kind);

#endif
