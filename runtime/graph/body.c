#include "graph/body.h"

#include "data/builtin_reductions.h"
#include "data/scratch.h"
#include "data/stores.h"
#include "graph/event.h"
#include "graph/frame.h"
#include "graph/identity.h"

#include <stdlib.h>

enum {
    BODY_EXPLAINED = -0x52474c /* what rigel_fail returns; no error code is near it */
};

struct cause *buffers_open(struct buffers *buffers, const struct task *task,
                           const struct device *device) {
    size_t count = task->operand_count;
    buffers->at =
        count <= COUNT_OF(buffers->few) ? buffers->few : malloc(count * sizeof *buffers->at);
    if (!buffers->at)
        return cause_new(RIGEL_ENOMEM, "out of memory for the buffers of %s",
                         task_label(task).chars);
    for (size_t i = 0; i < count; i++)
        buffers->at[i] = operand_buffer(&task->operands[i], device);
    return NULL;
}

void buffers_close(struct buffers *buffers) {
    if (buffers->at != buffers->few)
        free(buffers->at);
}

struct task *body_running_here(void) {
    struct task *task = this_thread.running ? load_relaxed(this_thread.running) : NULL;
    return task && task->kind == TASK_BODY ? task : NULL;
}

/* The message of rigel_fail, kept because the body's later calls may replace the thread's. */
static _Thread_local struct text last_failure;

int rigel_fail(const char *message) {
    struct task *task = body_running_here();
    fail(RIGEL_ETASK, "%s", message ? message : "");
    if (task) {
        task_extra(task)->called_fail = true;
        last_failure = text_of("%s", status_message());
    }
    status_show(status_message());
    return BODY_EXPLAINED;
}

int body_recall_failure(struct task *task, int result) {
    task->extra.called_fail = false;
    if (result && result != BODY_EXPLAINED)
        return result;
    fail(RIGEL_ETASK, "%s", last_failure.chars);
    return BODY_EXPLAINED;
}

struct text *body_last_failure(void) {
    return &last_failure;
}

int body_exit_result(void) {
    this_thread.body = NULL;
    return rigel_fail("its body called pthread_exit instead of returning");
}

struct guarded_body {
    rigel_body *body;
    struct task *task;
    const rigel_buffer *buffers;
    const struct execution_place *where;
    int result;
};

static void call_guarded(void *arg) {
    struct guarded_body *call = arg;
    call->result = body_call_unguarded(call->body, call->task, call->buffers, call->where,
                                       caller_here(), &(bool){false});
}

int body_call(rigel_body *body, struct task *task, const rigel_buffer *buffers,
              const struct execution_place *where) {
    assert_no_lock_held();
    bool has_host_buffers = !where->stream || where->stream->device->driver->runs_cpu_bodies;
    for (size_t i = 0; task->special && task->extra.starts_partials && has_host_buffers &&
                       i < task->operand_count;
         i++)
        if (operand_starts_partial(&task->operands[i]))
            builtin_fill(&buffers[i], operand_builtin(&task->operands[i]));
    struct guarded_body call = {body, task, buffers, where, 0};
    return thread_survive(call_guarded, &call) ? call.result : body_exit_result();
}

void body_call_back(const struct task *node, void (*run)(void *arg), void *arg) {
    assert_no_lock_held();
    submitter_impersonate(node->submitter, &this_thread);
    if (thread_survive(run, arg))
        return;
    struct phrase site = site_of(task_site(node)); /* its handles may be gone */
    cause_drop(cause_note_loss(
        cause_new(RIGEL_ETASK, "the callback given at %s called pthread_exit instead of returning",
                  site.chars)));
}

int body_late_result(int late_status) {
    return rigel_fail(phrase_of("it reported the status %d", late_status).chars);
}

void body_explain(int result) {
    if (result != BODY_EXPLAINED)
        fail(RIGEL_ETASK, "its body returned %d", result);
}

struct cause *body_outcome(int result, const struct task *task,
                           const struct execution_place *where) {
    if (result == 0)
        return NULL;
    body_explain(result);
    struct text text =
        text_of("%s failed on %s: %s", task_label(task).chars, where->name, status_message());
    if (task->is_child) {
        GRAPH_LOCK_SCOPE;
        frame_describe_ancestors(task, &text);
    }
    return cause_new(RIGEL_ETASK, "%s%s", text.chars, identity_hint(task).chars);
}

void task_take_scratch(struct task *task, int worker) {
    for (size_t i = 0; i < task->operand_count; i++)
        if (operand_is_scratch(&task->operands[i]) &&
            scratch_assign(&task->operands[i], (size_t)worker) && !task->extra.cause)
            task->extra.cause =
                cause_new(RIGEL_ENOMEM, "%s: %s", task_label(task).chars, status_message());
}

static struct cause *cancellation_of(struct task *task, bool starts) {
    if (unlikely(task->kind == TASK_BODY && load_relaxed(&task->codelet->is_unloaded)))
        return cause_new(RIGEL_ETASK, "%s could not start before its library was unloaded",
                         task_label(task).chars);
    /* This races with rigel_cancel: see enum cancellation. */
    if (starts && task->extra.has_event)
        atomic_compare_exchange_strong(&task->extra.cancellation, &(uint8_t){MAY_BE_CANCELED},
                                       TOO_LATE_TO_CANCEL);
    if ((task->extra.is_implicit || !task_is_cancelled(task)) &&
        atomic_load(&task->extra.cancellation) != CANCELED)
        return NULL;
    return cause_new_expected(RIGEL_ECANCELED,
                              phrase_of("%s was cancelled", task_label(task).chars).chars);
}

bool task_may_run(struct task *task, bool starts) {
    struct task_extra *extra = &task->extra;
    if (!extra->cause && !starts)
        extra->cause = event_failure_before(task);
    if (!extra->cause)
        extra->cause = cancellation_of(task, starts);
    return !extra->cause;
}
