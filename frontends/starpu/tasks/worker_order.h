/* A task's `workerorder`: among the tasks for one worker, number n starts after number n - 1 has
 * ended, whichever is submitted first.
 *
 * This runs on submitting threads, under the sync points' lock. */
#ifndef RIGEL_STARPU_TASKS_WORKER_ORDER_H
#define RIGEL_STARPU_TASKS_WORKER_ORDER_H

#include "tasks/sync_point.h"

static inline bool has_worker_order(const struct starpu_task *task) {
    return task->execute_on_a_specific_worker && task->workerorder;
}

/* Adds the end of the previous number to `after`, and gives the event that this task's end must
 * signal. The caller has the sync points' lock. */
rigel_event worker_order_take(call_site site, const struct starpu_task *task, struct events *after);

/* Forgets all numbers, at shutdown. It takes the lock itself. */
void worker_orders_close(void);

#endif
