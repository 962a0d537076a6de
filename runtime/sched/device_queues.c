#include "sched/device_queues.h"

#include "base/arena.h"
#include "graph/phase.h"

struct device_queue *device_queues;

rigel_status device_queues_open(void) {
    return ARENA_ALLOC(device_queues, devices.count);
}

bool device_queue_push(struct task *task) {
    struct device *device = task->extra.device;
    struct device_queue *queue = &device_queues[device->index];
    lock_take(&queue->lock);
    assert(task_is(task, IN(PLACED) | IN(FETCHING)));
    bool is_lost = device_is_lost(device);
    if (!is_lost)
        heap_push(task_phase(task) == PHASE_PLACED ? &queue->unclaimed : &queue->claimed, task);
    lock_drop(&queue->lock);
    if (!is_lost && this_thread.drives != device)
        event_count_notify(&device->wakeup);
    return !is_lost;
}
