/* Writes nodes, holds and waits as slices of the trace, on the thread that handles them. A function
 * that is given a trace writer needs the caller to own it. The others take one themselves, and do
 * nothing unless tasks are being timed. */
#ifndef RIGEL_PROFILE_SLICES_H
#define RIGEL_PROFILE_SLICES_H

#include "graph/deadlock.h"
#include "profile/arrows.h"

rigel_status slices_open(void);
void slices_close(void);

/* Fills in a task's begin event with its name, line and serial. */
void slice_name_task(struct trace_writer *writer, struct trace_event *event,
                     const struct task *task, uint32_t lane);

/* Like slice_name_task, but adds the task's handles and arrows. Returns the longest path among its
 * predecessors. */
nanos slice_describe_task(struct trace_writer *writer, struct trace_event *event,
                          const struct task *task, uint32_t lane);

/* Annotates the event with its handle number `place`. `mode` is a rigel_mode, or 0. writer_writes
 * must be true. */
void slice_list_handle(struct trace_writer *writer, struct trace_event *event, uint32_t place,
                       unsigned mode, struct handle *handle);

/* Writes a whole slice, on the calling thread's lane, for a node that takes no time worth
 * measuring: a task that is skipped, a merge, a change of view, or an event that the program
 * signals. */
void slice_pass(const struct task *node, const struct cause *cause);

/* Writes a separate slice for a failure that the task's own slice does not show. The task's handles
 * may be gone. */
void slice_late_failure(const struct task *task, const struct cause *cause);

/* The rest need the graph lock. */

void slice_begin_hold(struct task *hold);
void slice_end_hold(const struct task *hold);

void slice_begin_wait(const struct waiter *waiter); /* trace_end_own_slice ends it */

#endif
