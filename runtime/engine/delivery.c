#include "engine/delivery.h"

#include "data/replica.h"
#include "data/transfer.h"
#include "profile/observe.h"

static rigel_buffer slot_for(const struct task *task, const struct handle *handle) {
    struct stamp stamp = task->extra.issue.stamp;
    return shape_dense(&handle->host, stamp.stream->results[stamp.ticket % STREAM_DEPTH]);
}

static bool is_small_output(const struct operand *operand) {
    return (operand->mode & RIGEL_WRITE) && shape_bytes(&operand->handle->host) <= SMALL_RESULT &&
           !operand_is_scratch(operand) && !handle_custom(operand->handle) && !operand->store;
}

/* Counts the task's write, and says whether a hold waits for it or is likely to. */
static bool is_awaited(const struct task *task, const struct handle *handle) {
    struct read_pattern *pattern = &handle->replica_set->reads;
    uint32_t serial = (uint32_t)load_relaxed(&task->serial),
             awaited = load_relaxed(&handle->awaited_writer);
    uint32_t writes = load_relaxed(&pattern->writes), period = load_relaxed(&pattern->period);
    if (writes && awaited == load_relaxed(&pattern->last_writer)) {
        period = writes;
        writes = 0;
    }
    store_relaxed(&pattern->last_writer, serial);
    store_relaxed(&pattern->writes, ++writes);
    store_relaxed(&pattern->period, period);
    return awaited == serial || writes == period;
}

/* A task that has deferred its end may still write. And a trace shows each copy with its own time,
 * which this one would not have. */
rigel_status delivery_start(struct task *task) {
    struct stream *stream = task->extra.issue.stamp.stream;
    for (size_t i = 0; i < task->operand_count; i++) {
        struct handle *handle = task->operands[i].handle;
        if (!is_small_output(&task->operands[i]) || likely(!is_awaited(task, handle)) ||
            task->extra.ends_after.serial || observer.is_on)
            continue;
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
