#include "tasks/body.h"

#include "base/cuda.h"
#include "base/profiling.h"
#include "data/interface.h"
#include "tasks/admission.h"
#include "tasks/codelet.h"
#include "tasks/prologue.h"
#include "tasks/team.h"
#include "tasks/usage.h"

enum {
    FEW = 16 /* up to this many operands have their interfaces on the stack */
};

static resumable resume;

bool body_has_succeeded(struct frame *frame, bool waits) {
    if (frame->failure || !node_is_gpu(node_of(frame->call->device)))
        return !frame->failure;
    if (!(frame->failure = cuda_peek_error()) && waits)
        frame->failure = cuda_finish(frame->call->stream);
    return !frame->failure;
}

static inline void call_untimed(struct frame *frame, starpu_cpu_func_t function, void *cl_arg) {
    const struct starpu_codelet *cl = frame->descriptor->cl;
    if (likely(cl && frame->worker >= 0))
        usage_count(frame->worker, cl);
    if (unlikely(frame->call->cores > 1) && cl && cl->type == STARPU_SPMD)
        team_call_each(frame, function, cl_arg);
    else
        function(frame->buffers, cl_arg);
}

static void call_timed(struct frame *frame, starpu_cpu_func_t function, void *cl_arg) {
    double start = starpu_timing_now();
    call_untimed(frame, function, cl_arg);
    if (!body_has_succeeded(frame, true))
        return;
    double end = starpu_timing_now();
    struct starpu_task *task = frame->task;
    if (frame->descriptor->cl && frame->worker >= 0)
        profiling_count_task(frame->worker, end - start,
                             task ? task->flops : frame->descriptor->flops);
    struct starpu_profiling_task_info *info = task ? task->profiling_info : NULL;
    if (!info)
        return;
    info->workerid = frame->worker;
    info->pop_start_time = info->pop_end_time = info->acquire_data_start_time =
        info->acquire_data_end_time = info->start_time = timespec_of(start);
    info->end_time = info->release_data_start_time = info->release_data_end_time = timespec_of(end);
}

static inline void call(struct frame *frame, starpu_cpu_func_t function, void *cl_arg) {
    if (unlikely(is_profiling()))
        call_timed(frame, function, cl_arg);
    else
        call_untimed(frame, function, cl_arg);
}

/* ---- Operands that a function on a device wants in main memory ------------------------------- */

/* Replaces a device's interface with the host's, and copies the data if the host lacks it. That
 * harms no other task: either this one writes and has the handle alone, or the host gets the
 * current value. */
static int stage_in(const struct operand *operand, unsigned node, void **buffer) {
    data_record *handle = operand->handle;
    /* A task on a device has no claim to host memory that may be spilled, so it gets a copy. */
    bool is_copy = handle_may_spill(handle);
    void *local = *buffer;
    void *host =
        is_copy ? interface_allocate(handle, local, STARPU_MAIN_RAM) : host_interface(handle);
    if (!host)
        return rigel_fail(rigel_error_message());
    *buffer = host;
    return (operand->mode & STARPU_R) &&
                   (is_copy || !starpu_data_is_on_node(handle, STARPU_MAIN_RAM))
               ? copy_interface(handle->ops, local, node, host, STARPU_MAIN_RAM)
               : 0;
}

static void call_staged(struct frame *frame, starpu_cpu_func_t function) {
    const struct operand *operands = frame->descriptor->operands;
    size_t count = frame->call->count;
    unsigned node = node_of(frame->call->device);
    void **local = duplicate(frame->buffers, count, sizeof *local);
    for (size_t i = 0; !frame->failure && i < count; i++)
        if (operands[i].is_on_host)
            frame->failure = stage_in(&operands[i], node, &frame->buffers[i]);
    if (!frame->failure)
        call(frame, function, frame->task->cl_arg);
    for (size_t i = 0; i < count; i++)
        if (operands[i].is_on_host && (operands[i].mode & STARPU_W) &&
            body_has_succeeded(frame, true))
            frame->failure = copy_interface(operands[i].handle->ops, frame->buffers[i],
                                            STARPU_MAIN_RAM, local[i], node);
    for (size_t i = 0; i < count; i++)
        if (frame->buffers[i] != local[i] && handle_may_spill(operands[i].handle))
            interface_free(operands[i].handle, frame->buffers[i], STARPU_MAIN_RAM);
    memcpy(frame->buffers, local, count * sizeof *local);
    free(local);
}

/* ---- A starpu_task --------------------------------------------------------------------------- */

void body_show_interfaces(struct starpu_task *task, const struct frame *frame) {
    memcpy(task->interfaces, frame->buffers, sizeof task->interfaces);
    task->dyn_interfaces = task->dyn_handles ? frame->buffers : NULL;
}

/* A prologue may have given the task another codelet, or taken its codelet away. */
static starpu_cpu_func_t function_after_prologues(struct frame *frame, struct run *run,
                                                  starpu_cpu_func_t planned) {
    struct starpu_task *task = run->task;
    run->codelet_callback = codelet_callback_of(task);
    if (codelet_runs_nowhere(task->cl, task))
        return codelet_do_nothing;
    bool is_replaced = task->cl != run->descriptor->cl;
    int implementation =
        is_replaced || run->picks_implementation ? codelet_implementation(task, frame->worker) : -1;
    if (is_replaced && (implementation < 0 || STARPU_TASK_GET_NBUFFERS(task) != frame->call->count))
        die(run->site, "a prologue gave the task a codelet that has another number of handles, or "
                       "no function for the worker that was chosen already");
    if (implementation < 0)
        return planned;
    frame->implementation = (unsigned)implementation;
    return codelet_function(task->cl, node_is_gpu(node_of(frame->call->device)), implementation);
}

static void call_for_run(struct frame *frame, struct run *run, starpu_cpu_func_t function) {
    struct starpu_task *task = frame->task = run->task;
    /* A prologue must run after the task's predecessors, and on a GPU those may still be in the
     * stream. */
    bool has_prologue = task->prologue_callback_func || task->prologue_callback_pop_func;
    if (has_prologue && !body_has_succeeded(frame, true))
        return;
    body_show_interfaces(task, frame);
    /* A task that has moved to another worker, or failed its probation, comes here a second
     * time. */
    if (run_start(run, frame->worker) && task->prologue_callback_func) {
        int worker = prologue_call(run, frame->call);
        if ((frame->has_moved = worker >= 0)) {
            run->descriptor->has_fixed_worker = true;
            postpone(frame->call, (struct postponement){.resume = resume, .worker = worker});
            return;
        }
    }
    if (task->prologue_callback_pop_func && !run->was_popped)
        task->prologue_callback_pop_func(task->prologue_callback_pop_arg);
    run->was_popped = true;
    if (run->picks_implementation || has_prologue)
        function = function_after_prologues(frame, run, function);
    if (run->wants_host && frame->call->device >= 0)
        call_staged(frame, function);
    else
        call(frame, function, task->cl_arg);
    if (body_has_succeeded(frame, task->epilogue_callback_func) && task->epilogue_callback_func)
        task->epilogue_callback_func(task->epilogue_callback_arg);
    task->dyn_interfaces = NULL;
    if (!frame->failure)
        run_return(run, frame->call);
}

/* ---- The bodies ------------------------------------------------------------------------------ */

/* Keeps the lengths that the function has changed in an interface. `is_copy` says that the
 * interface was built for this call. A change in the main interface stays by itself, and needs
 * checking only if devices have to follow it. */
static inline void keep_changes(const rigel_call *rigel, size_t index, data_record *handle,
                                const void *interface, bool is_copy) {
    if (!is_copy && (!layer.devices || handle->is_managed || rigel->device >= 0))
        return;
    const char *change = shape_keep_changes(handle, interface, &rigel->data[index]);
    if (unlikely(change)) /* it may have freed Rigel's memory, so the program cannot go on */
        die((call_site){.call = "a task"},
            "codelet \"%.100s\" changed %s in buffers[%zu]; " SHAPE_ADVICE,
            ((const struct codelet_record *)rigel->context)->rigel.name, change, index);
}

struct body_call {
    struct frame *frame;
    starpu_cpu_func_t function;
};

static void call_body(void *arg) {
    const struct body_call *body = arg;
    struct frame *frame = body->frame;
    const struct descriptor *descriptor = frame->descriptor;
    if (descriptor->run)
        call_for_run(frame, descriptor->run, body->function);
    else
        call(frame, body->function, cl_arg_of(descriptor, frame->call->count));
    if (unlikely(frame->on_return))
        frame->on_return(frame);
}

static inline int run_with(const rigel_call *rigel, starpu_cpu_func_t function, void **buffers,
                           union shape *shapes, enum admission admission) {
    const struct descriptor *descriptor = descriptor_of(rigel);
    const struct operand *operands = descriptor->operands;
    struct frame frame = {
        .call = rigel, .descriptor = descriptor, .buffers = buffers, .worker = rigel->worker};
    for (size_t i = 0; !frame.failure && i < rigel->count; i++)
        if (!(buffers[i] =
                  interface_for(operands[i].handle, &rigel->data[i], rigel->device, &shapes[i])))
            frame.failure = rigel_fail(rigel_error_message());
    if (unlikely(admission == RUNS_GUARDED) && !frame.failure)
        frame.failure = refresh_buffers(rigel, buffers);

    if (likely(!frame.failure)) {
        frame_run(&frame, call_body, &(struct body_call){&frame, function});
        for (size_t i = 0; !frame.has_moved && i < rigel->count; i++)
            if (operands[i].mode & STARPU_W)
                keep_changes(rigel, i, operands[i].handle, buffers[i], buffers[i] == &shapes[i]);
    }
    if (unlikely(admission == RUNS_GUARDED || guard_end_exemption(rigel->worker)))
        return publish_and_drop_guards(rigel, frame.has_moved ? NULL : buffers, frame.failure);
    return frame.failure;
}

static COLD int run_with_many(const rigel_call *rigel, starpu_cpu_func_t function,
                              enum admission admission) {
    void **buffers = allocate(rigel->count + 1, sizeof *buffers);
    union shape *shapes = allocate(rigel->count, sizeof *shapes);
    int failure = run_with(rigel, function, buffers, shapes, admission);
    free(shapes);
    free(buffers);
    return failure;
}

static int run_function(const rigel_call *rigel, starpu_cpu_func_t function, bool has_guards) {
    enum admission admission = admit(rigel, resume, has_guards);
    if (unlikely(admission == IS_POSTPONED))
        return 0;
    if (unlikely(rigel->count > FEW))
        return run_with_many(rigel, function, admission);
    void *buffers[FEW + 1];
    union shape shapes[FEW];
    /* Programs test for NULL in buffers[i] to see whether the task has that handle. */
    memset(buffers, 0, STARPU_NMAXBUFS * sizeof *buffers);
    buffers[rigel->count] = NULL;
    return run_with(rigel, function, buffers, shapes, admission);
}

static int resume(const rigel_call *rigel, bool has_guards) {
    return run_function(rigel, ((const struct codelet_record *)rigel->context)->cpu, has_guards);
}

int body_on_cpu(const rigel_call *rigel) {
    return resume(rigel, false);
}

int body_on_gpu(const rigel_call *rigel) {
    return run_function(rigel, ((const struct codelet_record *)rigel->context)->cuda, false);
}

/* ---- Starting and merging partial results ---------------------------------------------------- */

static int refuse_unloaded(const data_record *handle) {
    if (!(handle_flags(handle) & IS_ABANDONED))
        die((call_site){.call = "a reduction"},
            "the library with a handle's reduction methods was unloaded before the partial results "
            "were merged; acquire or unregister the handle first");
    return 0;
}

/* Such a task is not admitted. It has no tag and needs no guard, and Rigel makes it ready even
 * during a pause, when waiting would block a device. */
static int run_reducer(const rigel_call *rigel, bool on_gpu) {
    const struct reducer *reducer = rigel->context;
    const struct codelet_record *codelet = reducer->codelet;
    if (unload_has_happened(reducer->handle->reducers_unload))
        return refuse_unloaded(reducer->handle);
    rigel_call task = *rigel;
    size_t size = sizeof(struct descriptor) + task.count * sizeof(struct operand);
    struct descriptor *descriptor = allocate(1, size);
    *descriptor = (struct descriptor){.cl = reducer->cl, .cl_arg = reducer->arg};
    for (size_t i = 0; i < task.count; i++)
        descriptor->operands[i] = (struct operand){.handle = reducer->handle, .mode = STARPU_REDUX};
    task.context = codelet->rigel.context;
    task.arg = descriptor;
    task.arg_size = size;
    /* Without CPU workers, a thread that is no worker runs what no device can. */
    if (rigel->device < 0)
        task.worker = rigel_this_cpu_worker();
    void *buffers[STARPU_NMAXBUFS] = {0};
    union shape shapes[2];
    int failure =
        run_with(&task, on_gpu ? codelet->cuda : codelet->cpu, buffers, shapes, RUNS_GUARDED);
    free(descriptor);
    return failure;
}

int reducer_on_cpu(const rigel_call *rigel) {
    return run_reducer(rigel, false);
}

int reducer_on_gpu(const rigel_call *rigel) {
    return run_reducer(rigel, true);
}
