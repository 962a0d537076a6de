/* Fails CPU tasks that pass their time limit, on the watchdog's thread for limits. A thread cannot
 * be stopped, so the task is concluded in its worker's stead, and the worker is out of service
 * until the body returns. */
#ifndef RIGEL_WATCH_TIME_LIMIT_H
#define RIGEL_WATCH_TIME_LIMIT_H

#include "sched/cpu_queues.h"

/* Takes the task from its worker; false if the body has just returned. Graph lock. */
bool time_limit_claim(struct cpu_worker *worker, struct task *task);

/* Fails a task that time_limit_claim has taken. No lock held, here and below. */
void time_limit_conclude(const struct cpu_worker *worker, struct task *task);

/* Fails the queued tasks that only stuck workers could run, so that their waiters wake. */
void time_limit_fail_stranded(void);

#endif
