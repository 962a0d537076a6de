/* starpu_task_insert. A common list of arguments goes straight into a descriptor on the stack, with
 * no allocation, lock or starpu_task. Any other list, or one with a mistake, is read again from its
 * start by build.h. So the fast path has no effect, and prints nothing, until it has read the whole
 * list.
 *
 * This runs on the calling thread, and has no state. */
#ifndef RIGEL_STARPU_TASKS_INSERT_H
#define RIGEL_STARPU_TASKS_INSERT_H

#include "base/layer.h"

/* Gives 0 or a negative errno. */
int insert_list(call_site site, struct starpu_codelet *cl, va_list list);

/* Submits a task from build_list, and has it destroyed whether or not that succeeds. */
int submit_built(call_site site, struct starpu_task *task);

#endif
