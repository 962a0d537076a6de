/* starpu_task_get_current. An inserted task usually has no starpu_task, so one is made from its
 * descriptor if the body asks, and is disposed of when the body returns.
 *
 * This runs in the body, and keeps its state in the frame. */
#include "base/profiling.h"
#include "tasks/body.h"
#include "tasks/task_submit.h"

static struct starpu_task *make_task(const struct frame *frame) {
    const struct descriptor *descriptor = frame->descriptor;
    size_t count = frame->call->count;
    struct starpu_task *task = starpu_task_create();
    task->cl = descriptor->cl;
    task->name = descriptor->name;
    task->nbuffers = (int)count;
    task->cl_arg = cl_arg_of(descriptor, count);
    task->cl_arg_size = descriptor->cl_arg_size;
    task->priority = descriptor->priority;
    task->sched_ctx = descriptor->context;
    task->flops = descriptor->flops;
    task->status = STARPU_TASK_RUNNING;
    if (is_profiling()) {
        task->profiling_info = allocate(1, sizeof *task->profiling_info);
        task->profiling_info->workerid = frame->worker;
    }
    if (count > STARPU_NMAXBUFS) {
        task->dyn_handles = allocate(count, sizeof *task->dyn_handles);
        task->dyn_modes = allocate(count, sizeof *task->dyn_modes);
    }
    for (size_t i = 0; i < count; i++) {
        STARPU_TASK_SET_HANDLE(task, descriptor->operands[i].handle, i);
        (task->dyn_modes ? task->dyn_modes : task->modes)[i] = descriptor->operands[i].mode;
    }
    body_show_interfaces(task, frame);
    return task;
}

/* The body may have given the struct dependencies or a callback, or made other tasks depend on it.
 * If so, it is submitted as a task without a codelet, and the real task's end waits for that. */
static void end_made_task(struct frame *frame) {
    struct starpu_task *task = frame->task;
    task->dyn_interfaces = NULL;
    task->status = STARPU_TASK_FINISHED;
    if (!task->starpu_private && !task->callback_func) {
        free(task->profiling_info);
        starpu_task_destroy(task);
        return;
    }
    body_has_succeeded(frame, true);
    free(task->profiling_info);
    task->profiling_info = NULL;
    task->cl = NULL;
    rigel_event end = {0};
    die_if(task_submit((call_site){.call = "starpu_task_get_current"}, task, &end));
    require(rigel_defer(frame->call, end));
}

struct starpu_task *starpu_task_get_current(void) {
    if (this_frame && !this_frame->task && this_frame->descriptor) {
        this_frame->task = make_task(this_frame);
        this_frame->on_return = end_made_task;
    }
    return this_frame ? this_frame->task : NULL;
}

unsigned starpu_task_get_implementation(struct starpu_task *task) {
    return this_frame && this_frame->task == task ? this_frame->implementation : 0;
}
