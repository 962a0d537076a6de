/* CPU tasks that pass their time limit. A thread cannot be stopped, so the task is failed in its
 * worker's stead, and the worker is out of service until the body returns. */
#ifndef RIGEL_WATCH_TIME_LIMIT_H
#define RIGEL_WATCH_TIME_LIMIT_H

#include "sched/cpu_queues.h"

/* Wins the task from its worker, unless the body has just returned. Graph lock. */
bool time_limit_claim(struct cpu_worker *worker, struct task *task);

/* These with no lock. */
void time_limit_conclude(const struct cpu_worker *worker, struct task *task);

/* Fails the queued tasks that only stuck workers could run, so that their waiters wake. */
void time_limit_fail_stranded(void);

#endif
