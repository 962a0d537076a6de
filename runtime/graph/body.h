/* Calls a task's body or callback, on a CPU worker or a device thread alike, and turns a failure
 * into a cause. The calling thread owns the task, and holds no lock while the program's code
 * runs. */
#ifndef RIGEL_GRAPH_BODY_H
#define RIGEL_GRAPH_BODY_H

#include "graph/phase.h"

/* Where a body runs. */
struct execution_place {
    int worker;
    const char *name;
    struct stream *stream; /* NULL on a CPU */
};

/* A body that is under way. It lies on its thread's stack, and `this_thread.body` points to it. */
struct running_body {
    rigel_call call;
    struct task *task;
    struct frame *frame; /* once it has submitted */
    bool has_registered;
    /* Where it first submitted a task that is no child; the line is -1 if it never did. */
    struct site outsider;
};

static inline bool running_body_is_on_gpu(const struct running_body *body) {
    return body->call.device >= 0 && device_is_cuda(devices.at[body->call.device]);
}

/* A task's buffers, on the stack unless there are many. */
struct buffers {
    rigel_buffer *at;
    rigel_buffer few[2 * RIGEL_INLINE_DATA];
};

/* Fills in the buffers of the task's replicas on `device`, or on the host for NULL. Returns a cause
 * if memory runs out. */
struct cause *buffers_open(struct buffers *buffers, const struct task *task,
                           const struct device *device);
void buffers_close(struct buffers *buffers);

/* The built-in reduction of an operand that is a partial result. */
static inline struct builtin_reduction operand_builtin(const struct operand *operand) {
    return operand->handle->features->builtin;
}

/* Turns a late status into what a body would have returned. */
int body_late_result(int late_status);

/* The result of a body that has called rigel_fail. That call's message is the thread's again. */
int body_recall_failure(struct task *task, int result);
/* Where this thread keeps that message meanwhile. */
struct text *body_last_failure(void);
/* What a body that called pthread_exit should have returned. */
int body_exit_result(void);

/* Only for the fast path. All other callers use body_call, which also survives a pthread_exit. Sets
 * `*has_frame` if the task has one now. */
static ALWAYS_INLINE int body_call_unguarded(rigel_body *body, struct task *task,
                                             const rigel_buffer *buffers,
                                             const struct execution_place *where,
                                             struct caller *caller, bool *has_frame) {
    int own_status = 0;
    struct running_body running;
    running.call =
        (rigel_call){.data = buffers,
                     .count = task->operand_count,
                     .arg = task->arg,
                     .arg_size = task->arg_size,
                     .worker = where->worker,
                     .device = -1,
                     .late_status = &own_status,
                     .context = task_context(task),
                     .cores = unlikely(task->special) ? MAX(task->extra.team_size, 1) : 1};
    running.task = task;
    running.frame = NULL;
    running.has_registered = false;
    running.outsider.line = -1;
    if (where->stream) {
        running.call.stream = where->stream->native;
        running.call.device = where->stream->device->index;
        if (where->stream->late_statuses)
            running.call.late_status =
                &where->stream->late_statuses[task->extra.issue.stamp.ticket % STREAM_DEPTH];
    }
    submitter_impersonate(task->submitter, caller);
    caller->body = &running;
    int result = body(&running.call);
    caller->body = NULL;
    *has_frame = running.frame != NULL;
    if (unlikely(task->special) && task->extra.called_fail)
        return body_recall_failure(task, result);
    return unlikely(own_status && !result) ? body_late_result(own_status) : result;
}

int body_call(rigel_body *body, struct task *task, const rigel_buffer *buffers,
              const struct execution_place *where);
/* Runs a task's or a hold's callback, as its submitter would. */
void body_call_back(const struct task *node, void (*run)(void *arg), void *arg);

/* The task whose body or callback this thread is in, or NULL. */
struct task *body_running_here(void);

/* Shows the watchdog which node's body or callback this thread is in; NULL for none. Only CPU
 * workers and device threads have a place for that, and for others this does nothing. */
static inline void show_running(struct task *node) {
    if (this_thread.running)
        store_release(this_thread.running, node);
}

/* Sets the message for a non-zero result, unless the body has done so with rigel_fail. */
void body_explain(int result);

/* Turns what a body just returned on this thread into a cause, or NULL. For a child it takes the
 * graph lock. */
struct cause *body_outcome(int result, const struct task *task,
                           const struct execution_place *where);

/* Points the task's scratch operands at that worker's copies. If memory runs out, the task gets a
 * cause, unless it has one. */
void task_take_scratch(struct task *task, int worker);

/* Says whether the task may run, and gives it a cause if it was cancelled or an event that it
 * follows has failed. With `starts`, the events are not checked again, and a task that may run can
 * no longer be cancelled. */
bool task_may_run(struct task *task, bool starts);

#endif
