/* Nodes and waits, as slices of the trace. Those without a pen do nothing unless slices_open has
 * been called. */
#ifndef RIGEL_PROFILE_SLICES_H
#define RIGEL_PROFILE_SLICES_H

#include "graph/deadlock.h"
#include "profile/arrows.h"

rigel_status slices_open(void);
void slices_close(void);

/* Starts a task's mark, with its name, line and serial. */
void slice_name_task(struct trace_writer *writer, struct trace_event *event,
                     const struct task *task, uint32_t lane);

/* The same with its handles and its arrows. Returns the longest path among its predecessors. */
nanos slice_describe_task(struct trace_writer *writer, struct trace_event *event,
                          const struct task *task, uint32_t lane);

/* Needs a pen that writes. `mode` is a rigel_mode, or 0. */
void slice_list_handle(struct trace_writer *writer, struct trace_event *event, uint32_t place,
                       unsigned mode, struct handle *handle);

/* For a node that takes no time worth measuring, on the calling thread's lane: a task that is
 * skipped, a merge, a change of view, or an event that the program signals. */
void slice_pass(const struct task *node, const struct cause *cause);

/* For a failure that the task's slice does not show. Its handles may be gone. */
void slice_late_failure(const struct task *task, const struct cause *cause);

/* These need the graph lock. */

void slice_begin_hold(struct task *hold);
void slice_end_hold(const struct task *hold);

void slice_begin_wait(const struct waiter *waiter);
void slice_end_wait(rigel_status status);

#endif
