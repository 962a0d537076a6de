/* Lets the commuting writers of a handle through one at a time. */
#ifndef RIGEL_SCHED_EXCLUSION_H
#define RIGEL_SCHED_EXCLUSION_H

#include "graph/task.h"

/* Takes all the task's commuting handles, or none and queues the task; says which. */
bool exclusion_enter(struct task *task);

/* Adds to `ready` the queued tasks that now have theirs, and returns it. */
struct task *exclusion_leave(struct task *task);

#endif
