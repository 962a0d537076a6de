/* Priorities, footprints and expected lengths. A scheduler of the program's own is not supported.
 */
#include <starpu.h>

#ifndef RIGEL_STARPU_SCHEDULER_H
#define RIGEL_STARPU_SCHEDULER_H

STARPU_RIGEL_BEGIN

/* Any int is a priority, and the higher runs first. The bounds are only remembered. */
int starpu_sched_get_min_priority(void);
int starpu_sched_get_max_priority(void);
int starpu_sched_set_min_priority(int priority);
int starpu_sched_set_max_priority(int priority);

#define STARPU_MIN_PRIO (starpu_sched_get_min_priority())
#define STARPU_MAX_PRIO (starpu_sched_get_max_priority())
#define STARPU_DEFAULT_PRIO 0

/* A hash of the shapes of the task's data. */
uint32_t starpu_task_data_footprint(struct starpu_task *task);

/* The model's own footprint or size, if it has one. */
uint32_t starpu_task_footprint(struct starpu_perfmodel *model, struct starpu_task *task,
                               struct starpu_perfmodel_arch *arch, unsigned implementation);

/* In microseconds: what tasks of that codelet and about that size have taken there since init, or
 * NAN if none has been timed. */
double starpu_task_expected_length(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                   unsigned implementation);
double starpu_task_worker_expected_length(struct starpu_task *task, unsigned worker,
                                          unsigned context, unsigned implementation);

/* Whether the codelet has that implementation for the worker, and can_execute allows it. */
int starpu_worker_can_execute_task(unsigned worker, struct starpu_task *task,
                                   unsigned implementation);

STARPU_RIGEL_END

#endif
