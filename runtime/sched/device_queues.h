/* The tasks that are placed on each device and not yet issued. Any thread adds to a queue, and the
 * device's thread takes from it. A lost device's queue stays empty. */
#ifndef RIGEL_SCHED_DEVICE_QUEUES_H
#define RIGEL_SCHED_DEVICE_QUEUES_H

#include "graph/task_heap.h"

struct device_queue {
    /* This is the engine's lock: it also covers the state in engine/engine.h. It is never held
     * across a driver call, so the watchdog can take the device away from a thread that is stuck in
     * one. */
    LINE_ALIGNED struct lock lock;
    struct heap unclaimed; /* in PHASE_PLACED */
    struct heap claimed;   /* in PHASE_FETCHING, so they have their memory */
};

extern struct device_queue *device_queues; /* by device */

rigel_status device_queues_open(void);

/* Queues a task on `extra.device`. False if that device is lost. */
bool device_queue_push(struct task *task);

#endif
