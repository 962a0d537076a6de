#include "replay/graph_body.h"

#include "device/kernels.h"
#include "graph/body.h"

/* One call of graph_body. */
struct run {
    const rigel_call *call;
    struct captured_graph *captured;
    bool is_capturing;
    struct CUstream_st *capture_stream; /* NULL if the graph is built directly */
    const struct member *member;
    int result;
    enum capture_result trial; /* see try_members */
    bool needs_chain; /* a member has turned out to share more than its data with the others */
};

static bool uses_cpu_bodies(const struct run *run) {
    return run->call->device < 0 || run->captured->device->driver->runs_cpu_bodies;
}

static int call_member(void *context) {
    struct run *run = context;
    const struct member *member = run->member;
    rigel_buffer buffers[MEMBER_OPERANDS];
    for (size_t i = 0; i < member->count; i++)
        buffers[i] = run->call->data[member->operands[i]];
    rigel_call call = *run->call;
    call.data = buffers;
    call.count = member->count;
    call.arg = member->arg_size ? (const char *)call.arg + member->arg_at : NULL;
    call.arg_size = member->arg_size;
    int late_status = 0;
    call.context = member->context;
    call.late_status = call.device < 0 ? &late_status : NULL;
    call.stream = run->is_capturing ? run->capture_stream : call.stream;
    int result =
        (uses_cpu_bodies(run) ? member->codelet->key.cpu : member->codelet->cuda.body)(&call);
    return run->result = late_status && !result ? body_late_result(late_status) : result;
}

static int launch_member(struct run *run) {
    const struct member *member = run->member;
    struct device *device = run->captured->device;
    struct launch launch = {.cuda = &member->codelet->cuda, .call = call_member, .context = run};
    rigel_status status = RIGEL_OK;
    if (uses_cpu_bodies(run))
        call_member(run);
    else
        status = run->is_capturing ? kernels_launch(device, &launch)
                                   : device->driver->launch(device->streams, 0, &launch);
    if (!status && !run->result)
        return 0;
    if (!status)
        body_explain(run->result);
    fail(RIGEL_ETASK, "in task %s (recorded at %s): %s", codelet_label(member->codelet).chars,
         site_of(member->site).chars, status_message());
    return rigel_fail(status_message());
}

static int launch_members(struct run *run) {
    int result = 0;
    for (size_t i = 0; !result && i < run->captured->member_count; i++) {
        run->member = &run->captured->members[i];
        result = launch_member(run);
    }
    return result;
}

static int capture_this_member(void *context, size_t step, struct CUstream_st *stream) {
    (void)step;
    struct run *run = context;
    run->is_capturing = true;
    run->capture_stream = stream;
    int result = launch_member(run);
    run->is_capturing = false;
    return result;
}

/* A library's handle, from rigel_get_local, has a workspace that is not among the member's data. So
 * a member that asks for one aborts a capture with branches, and the graph becomes a chain. */
static int capture_member(void *context, size_t step, struct CUstream_st *stream) {
    struct run *run = context;
    size_t locals_asked = this_thread.locals_asked;
    run->member = &run->captured->members[step];
    int result = capture_this_member(run, step, stream);
    run->needs_chain =
        !result && !run->captured->is_chain && this_thread.locals_asked != locals_asked;
    return result || run->needs_chain;
}

static int run_trial(void *context) {
    struct run *run = context;
    struct device *device = run->captured->device;
    struct capture work = {.steps = 1, .call = capture_this_member, .context = run};
    run->trial = device->driver->capture(device, &work, NULL);
    return 0;
}

/* Makes a trial capture of one member. It does so inside a launch, which orders the per-thread
 * default stream if the body may use that. */
static enum capture_result try_member(struct run *run) {
    struct device *device = run->captured->device;
    struct launch launch = {.cuda = &run->member->codelet->cuda, .call = run_trial, .context = run};
    return device->driver->launch(device->streams, 0, &launch) ? CAPTURE_FAILED : run->trial;
}

/* A body that launches on a default stream, or through a library handle that is bound to the
 * worker's stream, runs at once instead of being captured. So the first replay launches the members
 * one by one, each after a trial capture. If that stays empty, the member has done its work
 * already, and in its proper place. A described body needs no trial. */
static int try_members(struct run *run) {
    struct captured_graph *captured = run->captured;
    int result = 0;
    for (size_t i = 0; !result && i < captured->member_count; i++) {
        run->member = &captured->members[i];
        enum capture_result trial = captured->cannot_be_captured ? CAPTURE_IMPOSSIBLE
                                    : kernels_are_described(&run->member->codelet->cuda)
                                        ? CAPTURED
                                        : try_member(run);
        captured->cannot_be_captured = trial == CAPTURE_EMPTY || trial == CAPTURE_IMPOSSIBLE;
        result = trial == CAPTURE_FAILED  ? rigel_fail(status_message())
                 : trial == CAPTURE_EMPTY ? 0
                                          : launch_member(run);
    }
    captured->is_tried = !result;
    return result;
}

static bool is_unchanged(const struct captured_graph *captured, const rigel_call *call) {
    for (size_t i = 0; i < call->count; i++)
        if (captured->captured_buffers[i] != call->data[i].ptr)
            return false;
    return captured->is_captured && memcmp(captured->captured_args, call->arg, call->arg_size) == 0;
}

static enum capture_result capture(struct run *run) {
    struct captured_graph *captured = run->captured;
    struct capture work = {captured->member_count,
                           capture_member,
                           run,
                           captured->first_after,
                           captured->is_chain ? NULL : captured->after,
                           !captured->needs_capture};
    enum capture_result result =
        captured->device->driver->capture(captured->device, &work, &captured->graph);
    if (captured->is_chain || (result != CAPTURE_NEEDS_CHAIN && !run->needs_chain))
        return result;
    captured->is_chain = true;
    return capture(run);
}

int graph_body(const rigel_call *call) {
    struct captured_graph *captured = *(struct captured_graph *const *)call->arg;
    struct device *device = captured->device;
    const struct driver *driver = device->driver;
    struct run run = {.call = call, .captured = captured};
    if (call->device < 0 || captured->cannot_be_captured)
        return launch_members(&run);
    if (driver->capture && !captured->is_tried)
        return try_members(&run);

    if (!is_unchanged(captured, call)) {
        captured->is_captured = false;
        enum capture_result result = driver->capture ? capture(&run) : CAPTURED;
        if (result == CAPTURE_FAILED)
            return rigel_fail(status_message());
        captured->cannot_be_captured = result != CAPTURED;
        if (captured->cannot_be_captured)
            return result == CAPTURE_EMPTY ? 0 : launch_members(&run);
        for (size_t i = 0; i < call->count; i++)
            captured->captured_buffers[i] = call->data[i].ptr;
        memcpy(captured->captured_args, call->arg, call->arg_size);
        captured->is_captured = true;
        atomic_fetch_add(&device->graph_captures, 1);
    }
    atomic_fetch_add(&device->graph_launches, 1);
    if (!driver->capture)
        return launch_members(&run);
    return driver->launch_graph(device->streams, captured->graph) ? rigel_fail(status_message())
                                                                  : 0;
}

/* The graph's own body has no CUDA error to report: each member's launch is checked against that
 * member's copy of the CUDA runtime. */
const rigel_cuda_body graph_body_on_gpu = BODY_WITHOUT_RUNTIME(graph_body, NULL);
