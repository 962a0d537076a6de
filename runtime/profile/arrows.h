/* Finds a node's predecessors as it runs, for the trace's arrows and the critical path. Each handle
 * remembers where and when it was last used, so submit does nothing for this.
 *
 * The thread that runs or retires a node calls this module. A handle's history (data/history.h) has
 * no lock, and its accesses are relaxed: the graph already orders a writer against the nodes before
 * and after it, and readers that run side by side count themselves atomically. */
#ifndef RIGEL_PROFILE_ARROWS_H
#define RIGEL_PROFILE_ARROWS_H

#include "graph/frame.h"
#include "graph/phase.h"
#include "trace/writer.h"

/* Where and when a node ended. */
struct ending {
    uint32_t lane;
    nanos end;
    nanos path; /* the time of the longest chain of bodies that ends with this node */
};

rigel_status arrows_open(void);

/* Gives a node's begin event its arrows and its earliest time, and returns the longest path among
 * its predecessors and, for a child, its parent at the submit. The predecessors must have called
 * arrows_leave. */
nanos arrows_enter(const struct task *node, struct trace_writer *writer, struct trace_event *event);

/* Records the node's end in its handles and its parent's frame. Call it before any successor can
 * enter, and while the handles still exist. */
void arrows_leave(const struct task *node, const struct ending *ending);

/* A parent ends after its children, so its path is at least as long as theirs. The first function
 * is for a CPU body that has just returned with that path, and gives the path for arrows_leave. If
 * children are left, the second lengthens that once they have ended. */
nanos arrows_return_from_parent(struct frame *frame, nanos path);
void arrows_end_parent(struct frame *frame);

/* A join has no slice, and leaves the arrows from what it follows to the next node on its handle.
 */
void arrows_pass_join(const struct task *join);

#endif
