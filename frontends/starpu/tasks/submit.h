/* Handing a task's descriptor to Rigel, which means translating StarPU's access modes.
 *
 * A task with a few plain reads and writes, on handles without flags, takes a fast path with no
 * lock or allocation. The slow path covers all else. It may submit further tasks by the same route,
 * to initialise and merge reduced data. Those have no STARPU_REDUX operand, so the recursion ends.
 *
 * This runs on the submitting thread, and has no state of its own. */
#ifndef RIGEL_STARPU_TASKS_SUBMIT_H
#define RIGEL_STARPU_TASKS_SUBMIT_H

#include "base/descriptor.h"
#include "data/handle.h"
#include "tasks/placement.h"

/* The caller sets the argument, events and callback of `task`, and this fills in the rest. It may
 * replace handles in the descriptor. All these functions give 0 or a negative errno. */
int submit_descriptor(call_site site, rigel_task *task, struct placement placement,
                      struct descriptor *descriptor, size_t count);

/* These submit a handle's reduction codelets: the init codelet of `methods` on `target`, which has
 * the same shape, and the merge codelet of `result`. */
int submit_reduction_init(call_site site, const data_record *methods, data_record *target);
int submit_reduction_merge(call_site site, data_record *result, data_record *contribution);

/* Submits the init codelet if the handle has one and is uninitialised, so that a read before any
 * write gets the neutral value. */
int submit_init_if_needed(call_site site, data_record *handle);

/* Makes a whole or a piece readable. If it has no contents at all, that takes an init codelet: its
 * own, or that of a whole above it. */
int submit_missing_contents(call_site site, data_record *handle);

#endif
