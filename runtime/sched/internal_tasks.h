/* Rigel's own nodes on data: discards, hints, switches of view, merges and unregisters. */
#ifndef RIGEL_SCHED_INTERNAL_TASKS_H
#define RIGEL_SCHED_INTERNAL_TASKS_H

#include "graph/task.h"

/* Does or parks the node, and returns what it released. Merges and unregisters can take long, so
 * they come here on a CPU worker; the others on any thread. No lock held. */
struct task *internal_task_run(struct task *node);

/* Ends a node, such as a prefetch, that has nothing more to do. */
struct task *internal_task_end(struct task *node);

/* Ends a handle whose last claim is done, with its pieces. No lock held. */
void handle_destroy(struct handle *handle);

#endif
