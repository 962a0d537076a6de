/* Handing a packet to Rigel: StarPU's access modes. */
#ifndef RIGEL_STARPU_TASKS_SUBMIT_H
#define RIGEL_STARPU_TASKS_SUBMIT_H

#include "base/descriptor.h"
#include "data/handle.h"
#include "tasks/placement.h"

/* `task` has the argument and any events and callback, and this fills in the rest. It may put other
 * handles into the packet. Gives 0 or a negative errno. */
int submit_descriptor(call_site site, rigel_task *task, struct placement placement,
                      struct descriptor *descriptor, size_t count);

/* Submits the handle's codelets, on any data of its shape. */
int submit_reduction_init(call_site site, const data_record *methods, data_record *target);
int submit_reduction_merge(call_site site, data_record *result, data_record *contribution);

/* Data that is read before any write starts from the neutral value, if it has one. */
int submit_init_if_needed(call_site site, data_record *handle);

#endif
