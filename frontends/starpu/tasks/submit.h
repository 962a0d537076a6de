/* Handing a packet to Rigel: StarPU's access modes. */
#ifndef RIGEL_STARPU_TASKS_SUBMIT_H
#define RIGEL_STARPU_TASKS_SUBMIT_H

#include "base/descriptor.h"
#include "data/handle.h"
#include "tasks/codelet.h"

/* `task` has the argument and any events and callback, and this fills in the rest. It may put other
 * handles into the packet. Gives 0 or a negative errno. */
int submit_descriptor(call_site site, rigel_task *task, struct choice choice,
                      struct descriptor *descriptor, size_t count);

#endif
