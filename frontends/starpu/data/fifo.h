/* First come, first served. StarPU gives a handle to ready tasks and to acquires in the order in
 * which they ask for it, also without sequential consistency, and programs rely on that: they
 * submit a task, and acquire its result.
 *
 * So such an access is noted as an arrival, unless it may be stuck, and every later access that
 * conflicts with it waits for its end. Those waits all run from a later submit to an earlier one,
 * as in Rigel's own order, so the two cannot form a cycle.
 *
 * A body's end may wait for what it submits. What it submits on its own handles therefore follows
 * only what the same body has submitted. */
#ifndef RIGEL_STARPU_DATA_FIFO_H
#define RIGEL_STARPU_DATA_FIFO_H

#include "base/descriptor.h"
#include "data/handle.h"

/* For an access that has turned sequential consistency off for itself, and has nothing else to wait
 * for. The ordinary accesses before it are no arrivals, so it comes after them by taking its place
 * in Rigel's order. It must not if they could be waiting for it. */
bool must_bypass(void);

/* Adds the ends that an access must wait for. */
void fifo_predecessors(call_site site, const struct operand *operand, struct events *after);

/* Notes an access that has been submitted, and cannot have ended yet. A write must wait for what
 * fifo_predecessors gave. */
void fifo_add(data_record *handle, bool writes, rigel_event end);

#endif
