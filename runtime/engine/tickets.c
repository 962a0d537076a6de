/* When a stream writes its ticket. That costs a third as much as a launch, so brief tasks that are
 * issued in a row share the last one's. They then retire together, and a fault is blamed on all. */
#include "engine/engine.h"

enum {
    MOST_SHARERS = 32,
    MOST_UNMARKED = 64 /* on the whole device, so that a busy stream does not hold up a quiet one */
};

rigel_status tickets_mark(struct engine *engine, struct stream_queue *queue) {
    if (queue->marked == queue->issued)
        return RIGEL_OK;
    lock_take(&engine->lock);
    engine->unmarked -= (unsigned)(queue->issued - queue->marked);
    while (queue->marked < queue->issued)
        queue->marked_with[++queue->marked % STREAM_DEPTH] = queue->issued;
    lock_drop(&engine->lock);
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
    return is_brief && queue->issued - queue->marked < MOST_SHARERS ? RIGEL_OK
                                                                    : tickets_mark(engine, queue);
}

uint64_t ticket_shared_by(const struct stream_queue *queue, uint64_t ticket) {
    return ticket > queue->marked ? queue->issued : queue->marked_with[ticket % STREAM_DEPTH];
}
