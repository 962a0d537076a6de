/* Calling a body, on any kind of worker. */
#ifndef RIGEL_SCHED_BODY_H
#define RIGEL_SCHED_BODY_H

#include "base/thread.h"
#include "graph/task.h"

/* Where a body runs. */
struct venue {
    int worker;
    const char *name;
    struct stream *stream; /* NULL on a CPU */
};

/* A task's buffers, on the stack unless there are many. */
struct buffers {
    rigel_buffer *at;
    rigel_buffer few[2 * RIGEL_INLINE_DATA];
};

/* The task's replicas on `device`, or on the host for NULL. A cause if memory runs out. */
struct cause *buffers_open(struct buffers *buffers, const struct task *task,
                           const struct device *device);
void buffers_close(struct buffers *buffers);

static inline int body_call(rigel_body *body, const struct task *task, const rigel_buffer *buffers,
                            const struct venue *venue) {
    rigel_call call = {.data = buffers,
                       .count = task->operand_count,
                       .arg = task->arg,
                       .arg_size = task->arg_size,
                       .stream = venue->stream ? venue->stream->native : NULL,
                       .worker = venue->worker,
                       .device = venue->stream ? venue->stream->device->index : -1};
    return body(&call);
}

/* Turns what a body just returned on this thread into a cause, or NULL. */
struct cause *body_outcome(int result, const struct task *task, const struct venue *venue);

/* A cause if the task was cancelled. Otherwise, if it `starts`, it is too late from now on. */
struct cause *task_cancellation(struct task *task, bool starts);

#endif
