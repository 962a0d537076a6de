#include "engine/delivery.h"

#include "data/replica.h"
#include "data/transfer.h"
#include "profile/observe.h"

static rigel_buffer slot_for(const struct task *task, const struct handle *handle) {
    struct stamp stamp = task->extra.issue.stamp;
    return shape_dense(&handle->host, stamp.stream->results[stamp.ticket % STREAM_DEPTH]);
}

static bool is_awaited(const struct task *task, const struct operand *operand) {
    const struct handle *handle = operand->handle;
    return load_relaxed(&handle->awaited_writer) == (uint32_t)load_relaxed(&task->serial) &&
           (operand->mode & RIGEL_WRITE) && !operand_is_scratch(operand) &&
           !handle_custom(handle) && !operand->store && shape_bytes(&handle->host) <= SMALL_RESULT;
}

/* A task that has deferred its end may still write. And a trace shows each copy with its own time,
 * which this one would not have. */
rigel_status delivery_start(struct task *task) {
    struct stream *stream = task->extra.issue.stamp.stream;
    for (size_t i = 0; i < task->operand_count; i++) {
        if (likely(!is_awaited(task, &task->operands[i])) || task->extra.ends_after.serial ||
            observer.is_on)
            continue;
        struct handle *handle = task->operands[i].handle;
        rigel_buffer to = slot_for(task, handle),
                     from = replica_buffer(handle_replica(handle, stream->device));
        struct copy copy = shape_copy(&to, true, &from, false);
        task->extra.issue.delivered = handle;
        return stream->device->driver->copy_on_stream(stream, &copy);
    }
    return RIGEL_OK;
}

void delivery_end(struct task *task) {
    struct handle *handle = task->extra.issue.delivered;
    if (unlikely(handle) && !task->extra.cause)
        transfer_deliver(handle, slot_for(task, handle), task->extra.issue.stamp);
}
