/* Runs the internal tasks: discards, hints, switches of view, merges and unregisters. The node's
 * owner does so, with no lock held. A node whose data is not ready is parked, and is run again from
 * the start when it is woken. */
#ifndef RIGEL_SCHED_INTERNAL_TASKS_H
#define RIGEL_SCHED_INTERNAL_TASKS_H

#include "graph/task.h"

/* Runs or parks the node, and returns what it released. Merges and unregisters can take long, so
 * they come here on a CPU worker; the others on any thread. */
struct task *internal_task_run(struct task *node);

/* Ends a node, such as a prefetch, that has nothing more to do. */
struct task *internal_task_end(struct task *node);

/* Ends a handle whose last claim is done, with its pieces. No lock held. */
void handle_destroy(struct handle *handle);

#endif
