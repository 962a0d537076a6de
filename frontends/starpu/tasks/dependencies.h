/* Explicit dependencies between tasks. An ordinary one delays a task's start, and an end dependency
 * delays its end.
 *
 * Any thread may declare or release one. Their state is in the job, under its lock, and no thread
 * holds the locks of two jobs. Each unreleased end dependency counts in `layer.blockers`. */
#ifndef RIGEL_STARPU_TASKS_DEPENDENCIES_H
#define RIGEL_STARPU_TASKS_DEPENDENCIES_H

#include "base/layer.h"

typedef void declarer(call_site site, struct starpu_task *task, unsigned count,
                      struct starpu_task *after[]);

/* Calls `declare` for each of the tasks in the list. */
void declare_list(call_site site, declarer *declare, struct starpu_task *task, unsigned count,
                  va_list list);

#endif
