/* What a wait for everything leaves in the program's buffers, beyond what the tasks wrote there:
 * the results of reductions, and what the `holds` check is to watch. */
#ifndef RIGEL_API_SETTLE_H
#define RIGEL_API_SETTLE_H

#include "graph/implicit.h"

/* Once no work is pending: inserts the nodes that settle the handles of graph_note_unsettled. None
 * of them waits for a granted hold. Graph lock. */
rigel_status settle_handles(struct implicit_tasks *implicit);

#endif
