/* Sends ready nodes to whoever runs them: a CPU queue, a device's queue, or for nodes that take no
 * time the calling thread itself. For any thread that owns the nodes and holds no lock. */
#ifndef RIGEL_SCHED_DISPATCH_H
#define RIGEL_SCHED_DISPATCH_H

#include "graph/graph.h"

/* `ready` is a list along `next`. */
void dispatch(struct task *ready);

/* Sends nodes that have been woken back to the worker, device or thread that parked them. */
void dispatch_parked(struct parked *parked);

/* Places a task again, after the first choice has fallen through. */
void dispatch_again(struct task *task);

/* Takes the task out of its backlog, and places the tasks that were delayed for its timing. */
void dispatch_unbook(struct task *task);

#endif
