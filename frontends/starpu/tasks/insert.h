/* From a list of arguments to a task. */
#ifndef RIGEL_STARPU_TASKS_INSERT_H
#define RIGEL_STARPU_TASKS_INSERT_H

#include "base/layer.h"

int insert_list(call_site site, struct starpu_codelet *cl, va_list list);

/* Submits what that gave, and has it destroyed whatever happens. */
int submit_built(call_site site, struct starpu_task *task);

#endif
