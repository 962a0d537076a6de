/* The order that `workerorder` gives to one worker's tasks. */
#ifndef RIGEL_STARPU_TASKS_WORKER_ORDER_H
#define RIGEL_STARPU_TASKS_WORKER_ORDER_H

#include "tasks/sync_point.h"

static inline bool has_worker_order(const struct starpu_task *task) {
    return task->execute_on_a_specific_worker && task->workerorder;
}

/* Adds the end of the turn before, and gives the event that ends this one. Milestones' lock. */
rigel_event worker_order_take(call_site site, const struct starpu_task *task, struct events *after);

void worker_orders_close(void);

#endif
