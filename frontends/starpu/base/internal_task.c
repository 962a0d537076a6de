#include "base/internal_task.h"

#include "base/cuda.h"

/* These count internal tasks without a lock. The writers add to `submitted` after Rigel has counted
 * the task as pending, and to `ended` before Rigel stops counting it. The reader loads `submitted`
 * before it asks Rigel, and `ended` after. So the difference never exceeds the internal tasks in
 * Rigel's answer. */
static _Atomic uint64_t submitted, ended;

const rigel_packing never_saved = {.size = sizeof never_saved};

struct callback {
    rigel_callback *function;
    void *arg;
};

static void on_end(void *arg, rigel_status status) {
    struct callback *callback = arg;
    if (callback)
        callback->function(callback->arg, status);
    free(callback);
    ended++;
}

rigel_status submit_internal(call_site site, rigel_task *task) {
    struct callback *callback =
        task->callback ? HEAP_COPY((struct callback){task->callback, task->callback_arg}) : NULL;
    task->size = sizeof *task;
    task->callback = on_end;
    task->callback_arg = callback;
    rigel_status status = AS(site, rigel_submit_at, task);
    if (status)
        free(callback);
    else
        submitted++;
    return status;
}

size_t pending_without_internal_tasks(void) {
    uint64_t submitted_before = submitted;
    size_t pending = rigel_pending_count();
    uint64_t ended_after = ended;
    uint64_t internal = submitted_before - STARPU_MIN(ended_after, submitted_before);
    return pending - STARPU_MIN(internal, pending);
}

static int call_brief(const rigel_call *call) {
    return call->arg_size ? (*(rigel_body *const *)call->arg)(call) : 0;
}

static rigel_cuda_body cuda_brief;

__attribute__((constructor)) static void describe_brief(void) {
    cuda_brief = cuda_body_of(call_brief);
}

rigel_status submit_brief(call_site site, rigel_task *task) {
    static const rigel_codelet brief = {.size = sizeof brief,
                                        .name = "synchronisation",
                                        .cpu = call_brief,
                                        .cuda = &cuda_brief,
                                        .settled = true,
                                        .no_children = true,
                                        .packing = &never_saved};
    task->codelet = &brief;
    task->priority = INT_MAX;
    return submit_internal(site, task);
}

rigel_status submit_empty(call_site site, rigel_task *task) {
    /* A task without data has no reason to wait in a device's queue. */
    if (!task->on && !task->data[0].mode && layer.cpus && layer.devices)
        task->on = RIGEL_ON_CPU;
    return submit_brief(site, task);
}
