#include "engine/tickets.h"

enum {
    MOST_TASKS_PER_TICKET = 32, /* brief tasks on one ticket */
    MOST_UNMARKED = 64 /* on the whole device, so that a busy stream does not hold up a quiet one */
};

rigel_status tickets_mark(struct engine *engine, struct stream_queue *queue) {
    if (queue->marked == queue->issued)
        return RIGEL_OK;
    lock_take(&engine->ready->lock);
    engine->unmarked -= (unsigned)(queue->issued - queue->marked);
    while (queue->marked < queue->issued)
        queue->marked_with[++queue->marked % STREAM_DEPTH] = queue->issued;
    lock_drop(&engine->ready->lock);
    return engine->device->driver->mark(queue->where.stream, queue->issued);
}

rigel_status tickets_mark_all(struct engine *engine) {
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && engine->unmarked && i < engine->device->stream_count; i++)
        status = tickets_mark(engine, &engine->queues[i]);
    return status;
}

rigel_status tickets_after_launch(struct engine *engine, struct stream_queue *queue,
                                  bool is_brief) {
    if (engine->unmarked >= MOST_UNMARKED)
        return tickets_mark_all(engine);
    return is_brief && queue->issued - queue->marked < MOST_TASKS_PER_TICKET
               ? RIGEL_OK
               : tickets_mark(engine, queue);
}

uint64_t ticket_shared_by(const struct stream_queue *queue, uint64_t ticket) {
    return ticket > queue->marked ? queue->issued : queue->marked_with[ticket % STREAM_DEPTH];
}

struct task *engine_running_on(const struct engine *engine, const struct stream_queue *queue) {
    assert_held(&engine->ready->lock);
    struct task *task = queue->first;
    while (task && stamp_is_reached(task->extra.issue.stamp))
        task = task->extra.issue.next;
    if (task && task == engine->launching && !engine->launched)
        return NULL;
    for (int i = 0; task && i < engine->device->stream_count; i++)
        if (!stamp_is_reached(
                (struct stamp){&engine->device->streams[i],
                               stream_queue_waits(queue, task->extra.issue.stamp.ticket)[i]}))
            return NULL;
    return task;
}

struct task *engine_next_sharer(const struct stream_queue *queue, const struct task *task) {
    uint64_t ticket = task->extra.issue.stamp.ticket;
    return ticket < ticket_shared_by(queue, ticket) ? task->extra.issue.next : NULL;
}
