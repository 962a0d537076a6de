/* Dependencies that come as a list of arguments. */
#ifndef RIGEL_STARPU_TASKS_DEPENDENCIES_H
#define RIGEL_STARPU_TASKS_DEPENDENCIES_H

#include "base/layer.h"

typedef void declarer(call_site site, struct starpu_task *task, unsigned count,
                      struct starpu_task *after[]);

/* Calls `declare` for each of the tasks in the list. */
void declare_list(call_site site, declarer *declare, struct starpu_task *task, unsigned count,
                  va_list list);

#endif
