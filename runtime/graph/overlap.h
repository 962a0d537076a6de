/* Orders the accesses to handles that overlap in memory, and keeps their copies coherent.
 *
 * Such handles exchange data through the program's buffer. Each has a right to read and a right to
 * write, as a cache line has. An access that lacks its right first gets a node that waits for the
 * conflicting work on the overlapping handles (its neighbours), brings their data home and takes
 * their rights away. Accesses that have the right, such as any number of reads, cost no node.
 *
 * That node does not wait for a hold that the program has been granted on another handle: a program
 * may hold an array while tasks work on a handle for a part of it. Since it may then touch the
 * memory at any time, no right is kept while such a hold lasts, and a task that writes there does
 * not end before its data is home.
 *
 * The submitting thread does all of this, under the graph lock. */
#ifndef RIGEL_GRAPH_OVERLAP_H
#define RIGEL_GRAPH_OVERLAP_H

#include "graph/implicit.h"
#include "graph/rights.h"

/* Lists a new handle, and finds out whether it overlaps others. */
rigel_status overlap_register(struct handle *handle);
void overlap_close(void);

/* Inserts the nodes that must precede the request; `submission` is a number that no other request
 * has. If two of its own operands overlap and it writes one, the task can only run in the program's
 * memory itself: that sets `has_overlapping_operands`, and a message that names them. */
rigel_status overlap_order(struct implicit_tasks *implicit, const struct request *request,
                           uint64_t submission);

/* Inserts a node that brings a handle's data, and that of its pieces, into the program's buffer,
 * except for those that are in use. With `drops_copies`, that becomes the only copy. */
rigel_status overlap_bring_home(struct implicit_tasks *implicit, struct handle *root,
                                bool drops_copies);

#endif
