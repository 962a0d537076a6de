/* First come, first served, for accesses without sequential consistency. StarPU gives a handle to
 * ready tasks and to acquires in the order in which they ask for it, and programs rely on that:
 * they submit a task, and then acquire its result.
 *
 * So such an access joins its handle's FIFO, and each later access that conflicts with it waits for
 * its end. A task that may be stuck until the program acts does not join, since StarPU would not
 * count it as ready. All these waits run from a later submit to an earlier one, as in Rigel's
 * order, so the two cannot form a cycle.
 *
 * A task's end may wait for what its body submits. What a body submits on its own handles therefore
 * uses a second FIFO, and follows only what the same body has submitted.
 *
 * This runs on the thread that submits or acquires. The handle's lock protects both FIFOs. */
#ifndef RIGEL_STARPU_DATA_FIFO_H
#define RIGEL_STARPU_DATA_FIFO_H

#include "base/descriptor.h"
#include "data/handle.h"

/* Whether an access whose own sequential consistency is off must stay out of Rigel's order.
 * Ordinary accesses are not in the FIFO, so the only way to follow them is to take a place in that
 * order. That is unsafe if they could be waiting for this access: when tasks may be stuck, or when
 * a body submits it. */
bool must_bypass(void);

/* Adds to `after` the ends that the access must wait for. */
void fifo_predecessors(call_site site, const struct operand *operand, struct events *after);

/* Adds an access that has been submitted, and cannot have ended yet. A write replaces all earlier
 * entries, so it must wait for what fifo_predecessors gave. */
void fifo_add(data_record *handle, bool writes, rigel_event end);

#endif
