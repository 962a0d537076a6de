/* Submitting a starpu_task, and handling its end: the callback, regeneration and destruction.
 *
 * Any thread may submit, and the end is handled on one of Rigel's. The job's lock is dropped while
 * Rigel takes the task and while the program's callback runs. A task can be submitted again only
 * once its previous body has returned. */
#ifndef RIGEL_STARPU_TASKS_TASK_SUBMIT_H
#define RIGEL_STARPU_TASKS_TASK_SUBMIT_H

#include "base/layer.h"

/* Gives 0 or a negative errno, and does not destroy the task on failure. `end` receives the end of
 * this run, unless it is NULL. */
int task_submit(call_site site, struct starpu_task *task, rigel_event *end);

extern _Thread_local bool submits_nowhere; /* see starpu_rigel_submits_nowhere */

#endif
