/* Finds a node's predecessors as it runs, for the trace's arrows and the critical path. Each handle
 * remembers where and when it was last used, so submit does nothing for this. */
#ifndef RIGEL_PROFILE_ARROWS_H
#define RIGEL_PROFILE_ARROWS_H

#include "graph/phase.h"
#include "trace/writer.h"

/* Where and when a node ended. */
struct origin {
    uint32_t lane;
    nanos end;
    nanos path; /* the longest chain of bodies up to there */
};

rigel_status arrows_open(void);

/* Once all predecessors have left. Gives the mark its arrows and its earliest time, and returns the
 * longest path among them. */
nanos arrows_enter(const struct task *node, struct trace_writer *writer, struct trace_event *event);

/* Before any successor can enter, and while the handles exist. */
void arrows_leave(const struct task *node, const struct origin *origin);

#endif
