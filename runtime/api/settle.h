/* Completes the program's buffers at the end of rigel_wait_all: partial results of reductions are
 * merged, and data that the `holds` check is to watch leaves the devices. For the waiting
 * thread. */
#ifndef RIGEL_API_SETTLE_H
#define RIGEL_API_SETTLE_H

#include "graph/implicit.h"

/* Once no work is pending: inserts the nodes that settle the handles of graph_note_unsettled. None
 * of them waits for a granted hold. Graph lock. */
rigel_status settle_handles(struct implicit_tasks *implicit);

#endif
