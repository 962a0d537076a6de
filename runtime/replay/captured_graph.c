/* A graph has its buffers and arguments built in. So each launch compares them with those of the
 * capture, and captures again if one has changed: a new argument, or a replica that has moved. */
#include "replay/captured_graph.h"

#include "api/entry.h"
#include "base/settings.h"
#include "data/view.h"
#include "device/kernels.h"
#include "graph/body.h"
#include "policy/placement.h"
#include "replay/branches.h"
#include "sched/cpu_queues.h"

#include <stdlib.h>

enum {
    MOST_MEMBERS = 4096,
    MOST_OPERANDS = 1024, /* distinct */
    MEMBER_OPERANDS = 16
};

struct member {
    struct codelet *codelet;
    void *context;
    struct site site;
    size_t arg_at, arg_size;
    size_t count;
    unsigned short operands[MEMBER_OPERANDS]; /* among the stretch's */
    bool writes[MEMBER_OPERANDS];
};

struct captured_graph {
    _Atomic size_t references;
    struct device *device;
    rigel_codelet codelet;
    struct phrase name;
    int priority;
    bool needs_device; /* a member may not run on a CPU */
    size_t bytes;
    size_t arg_size; /* a pointer to the stretch, then the members' arguments */
    size_t operand_count, member_count;
    rigel_access accesses[MOST_OPERANDS];
    char *staged_args; /* the replaying thread's */

    /* The stream's. */
    struct capture *graph;
    bool is_captured;
    bool is_tried; /* see try_members */
    bool defies_capture;
    bool is_linear; /* its members may share more than their data, so none runs beside another */
    char *captured_args;
    void *captured_buffers[MOST_OPERANDS];

    struct member members[];
};

/* ---- Running --------------------------------------------------------------------------------- */

struct run {
    const rigel_call *call;
    struct captured_graph *captured;
    struct CUstream_st *capturing; /* the stream of a capture that is under way, or NULL */
    const struct member *member;
    int result;
    struct branches *branches; /* NULL unless a graph with branches is being captured */
    bool cannot_branch;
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
    call.stream = run->capturing ? run->capturing : call.stream;
    int result =
        (uses_cpu_bodies(run) ? member->codelet->key.cpu : member->codelet->cuda.body)(&call);
    return run->result = late_status && !result ? body_late_result(late_status) : result;
}

static bool branch_for(struct run *run) {
    const struct member *member = run->member;
    struct device *device = run->captured->device;
    void *const *nodes;
    size_t count =
        branches_before(run->branches, member->operands, member->writes, member->count, &nodes);
    run->cannot_branch = !device->driver->branch(run->capturing, nodes, count);
    return !run->cannot_branch;
}

/* A library's handle has a workspace, which is not among the member's data. */
static bool note_tip(struct run *run, bool has_asked_for_local) {
    const struct member *member = run->member;
    struct device *device = run->captured->device;
    void *tip = NULL;
    run->cannot_branch = has_asked_for_local || !device->driver->find_tip(run->capturing, &tip);
    branches_add(run->branches, member->operands, member->writes, member->count, tip);
    return !run->cannot_branch;
}

/* These return as a body does. */

static int launch_member(struct run *run) {
    const struct member *member = run->member;
    struct device *device = run->captured->device;
    struct launch launch = {.cuda = &member->codelet->cuda, .call = call_member, .context = run};
    rigel_status status = RIGEL_OK;
    if (uses_cpu_bodies(run))
        call_member(run);
    else
        status = run->capturing ? kernels_launch(&launch)
                                : device->driver->launch(device->streams, 0, &launch);
    if (!status && !run->result)
        return 0;
    if (!status)
        body_explain(run->result);
    fail(RIGEL_ETASK, "in task %s (recorded at %s): %s", codelet_label(member->codelet).chars,
         site_of(member->site).chars, status_message());
    return rigel_fail(status_message());
}

static int launch_members(void *context, struct CUstream_st *capturing) {
    struct run *run = context;
    const struct captured_graph *captured = run->captured;
    int result = 0;
    run->capturing = capturing;
    for (size_t i = 0; !result && i < captured->member_count; i++) {
        run->member = &captured->members[i];
        size_t locals_asked = this_thread.locals_asked;
        result = run->branches && !branch_for(run) ? 1 : launch_member(run);
        if (!result && run->branches && !note_tip(run, this_thread.locals_asked != locals_asked))
            result = 1;
    }
    return result;
}

static int capture_member(void *context, struct CUstream_st *capturing) {
    struct run *run = context;
    run->capturing = capturing;
    int result = launch_member(run);
    run->capturing = NULL;
    return result;
}

struct trial {
    struct run *run;
    enum capture_result result;
};

static int run_trial(void *context) {
    struct trial *trial = context;
    struct device *device = trial->run->captured->device;
    trial->result = device->driver->capture(device, NULL, capture_member, trial->run);
    return 0;
}

/* As a launch, which puts the per-thread default stream in order if the body may use that. */
static enum capture_result try_member(struct run *run) {
    struct device *device = run->captured->device;
    struct trial trial = {run, CAPTURE_FAILED};
    struct launch launch = {
        .cuda = &run->member->codelet->cuda, .call = run_trial, .context = &trial};
    return device->driver->launch(device->streams, 0, &launch) ? CAPTURE_FAILED : trial.result;
}

/* A body that launches on a default stream, or through a library handle that is bound to the
 * worker's stream, runs at once instead of being captured. So the first replay launches the members
 * one by one, each after a trial capture. If that stays empty, the member has done its work
 * already, and in its proper place. */
static int try_members(struct run *run) {
    struct captured_graph *captured = run->captured;
    int result = 0;
    for (size_t i = 0; !result && i < captured->member_count; i++) {
        run->member = &captured->members[i];
        enum capture_result trial = captured->defies_capture ? CAPTURE_IMPOSSIBLE : try_member(run);
        captured->defies_capture = trial == CAPTURE_EMPTY || trial == CAPTURE_IMPOSSIBLE;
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
    struct device *device = captured->device;
    size_t accesses = 0;
    for (size_t i = 0; i < captured->member_count; i++)
        accesses += captured->members[i].count;
    run->branches = captured->is_linear ? NULL : branches_new(captured->operand_count, accesses);
    run->cannot_branch = false;
    enum capture_result result =
        device->driver->capture(device, &captured->graph, launch_members, run);
    branches_free(run->branches);
    run->branches = NULL;
    captured->is_linear |= run->cannot_branch;
    return run->cannot_branch ? capture(run) : result;
}

static int run_graph(const rigel_call *call) {
    struct captured_graph *captured = *(struct captured_graph *const *)call->arg;
    struct device *device = captured->device;
    const struct driver *driver = device->driver;
    struct run run = {.call = call, .captured = captured};
    if (call->device < 0 || captured->defies_capture)
        return launch_members(&run, NULL);
    if (driver->capture && !captured->is_tried)
        return try_members(&run);

    if (!is_unchanged(captured, call)) {
        captured->is_captured = false;
        enum capture_result result = driver->capture ? capture(&run) : CAPTURED;
        if (result == CAPTURE_FAILED)
            return rigel_fail(status_message());
        captured->defies_capture = result != CAPTURED;
        if (captured->defies_capture)
            return result == CAPTURE_EMPTY ? 0 : launch_members(&run, NULL);
        for (size_t i = 0; i < call->count; i++)
            captured->captured_buffers[i] = call->data[i].ptr;
        memcpy(captured->captured_args, call->arg, call->arg_size);
        captured->is_captured = true;
        atomic_fetch_add(&device->graph_captures, 1);
    }
    atomic_fetch_add(&device->graph_launches, 1);
    if (!driver->capture)
        return launch_members(&run, NULL);
    return driver->launch_capture(device->streams, captured->graph) ? rigel_fail(status_message())
                                                                    : 0;
}

/* Each member's launch is checked against its own copy of the CUDA runtime. */
static int no_error(void) {
    return 0;
}

static const char *no_text(int error) {
    (void)error;
    return "";
}

static int no_kernel(const void *kernel, rigel_kernel_limits *limits) {
    (void)kernel;
    *limits = (rigel_kernel_limits){0};
    return 0;
}

static const rigel_cuda_body graph_on_gpu = {.size = sizeof graph_on_gpu,
                                             .body = run_graph,
                                             .take_error = no_error,
                                             .error_text = no_text,
                                             .query_kernel = no_kernel};

/* ---- Making ---------------------------------------------------------------------------------- */

/* The one device that may run the step, if the step may be captured. */
static struct device *sole_device(const struct step *step) {
    const struct codelet *codelet = step->codelet;
    if (!codelet || !codelet->key.capturable || codelet->key.settled || codelet->timeout ||
        step->task.callback || is_tied_to_worker(step->task.on) ||
        step->task.more_count > MEMBER_OPERANDS)
        return NULL;
    struct device *found = NULL;
    for (int i = 0; i < devices.count; i++) {
        if (!placement_allows_device(codelet, step->task.on, devices.at[i]))
            continue;
        if (found)
            return NULL;
        found = devices.at[i];
    }
    return found;
}

/* One task cannot write both a whole and its piece, or pieces of two views. Graph lock. */
static bool may_overlap(const struct captured_graph *captured, struct handle *handle) {
    for (size_t i = 0; i < captured->operand_count; i++) {
        struct handle *other = handle_find(captured->accesses[i].handle);
        if (other && handle_root(other) == handle_root(handle) && view_of(other) != view_of(handle))
            return true;
    }
    return false;
}

/* SIZE_MAX if an access cannot be in a graph. Counts a handle each time it is new to the stretch.
 */
static size_t bytes_added(const struct captured_graph *captured, const struct step *step,
                          unsigned short *places) {
    size_t bytes = 0;
    lock_take(&graph.lock);
    for (size_t i = 0; bytes != SIZE_MAX && i < step->task.more_count; i++) {
        const rigel_access *access = &step->task.more_data[i];
        struct handle *handle = handle_find(access->handle);
        places[i] = 0;
        while (places[i] < captured->operand_count &&
               captured->accesses[places[i]].handle.index != access->handle.index)
            places[i]++;
        if (!handle || access->mode < RIGEL_READ || access->mode > RIGEL_READ_WRITE ||
            handle_custom(handle) ||
            (places[i] == captured->operand_count && may_overlap(captured, handle)))
            bytes = SIZE_MAX;
        else if (places[i] == captured->operand_count)
            bytes += handle_bytes(handle);
    }
    lock_drop(&graph.lock);
    return bytes;
}

/* What the stretch writes before reading it need not be fetched. */
static void add_accesses(struct captured_graph *captured, struct member *member,
                         const struct step *step) {
    size_t known = captured->operand_count;
    for (size_t i = 0; i < member->count; i++) {
        const rigel_access *access = &step->task.more_data[i];
        size_t place = member->operands[i];
        while (place >= known && place < captured->operand_count &&
               captured->accesses[place].handle.index != access->handle.index)
            place++;
        if (place == captured->operand_count)
            captured->accesses[captured->operand_count++] = *access;
        captured->accesses[place].mode |= place < known ? access->mode & RIGEL_WRITE : access->mode;
        member->operands[i] = (unsigned short)place;
        member->writes[i] = access->mode & RIGEL_WRITE;
    }
}

static bool add_member(struct captured_graph *captured, const struct step *step) {
    struct member *member = &captured->members[captured->member_count];
    *member = (struct member){step->codelet,
                              step->context,
                              step->site,
                              argument_offset(captured->arg_size, step->task.arg.size),
                              step->task.arg.size,
                              step->task.more_count,
                              {0},
                              {0}};
    if (member->arg_at + member->arg_size > RIGEL_MAX_ARG_SIZE ||
        captured->operand_count + member->count > MOST_OPERANDS)
        return false;
    /* Half, so that the data of other tasks is not driven out at every replay. */
    size_t bytes = bytes_added(captured, step, member->operands);
    if (bytes > captured->device->memory_limit / 2 - captured->bytes)
        return false;
    add_accesses(captured, member, step);
    captured->bytes += bytes;
    captured->is_linear |= step->codelet->cuda.kernel_count == 0;
    captured->needs_device |= !placement_allows_cpus(step->codelet, step->task.on);
    captured->arg_size = member->arg_at + member->arg_size;
    captured->priority = captured->member_count++ ? MAX(captured->priority, step->task.priority)
                                                  : step->task.priority;
    return true;
}

struct captured_graph *captured_graph_new(const struct step *steps, size_t count) {
    struct device *device = settings.checks ? NULL : sole_device(steps);
    size_t room = 2;
    struct captured_graph *captured =
        device && count >= 2 && sole_device(&steps[1]) == device
            ? calloc(1, sizeof *captured + room * sizeof *captured->members)
            : NULL;
    if (!captured)
        return NULL;
    captured->references = 1;
    captured->device = device;
    captured->arg_size = sizeof(struct captured_graph *);
    for (size_t i = 0; i < MIN(count, MOST_MEMBERS) && sole_device(&steps[i]) == device; i++) {
        struct captured_graph *larger =
            i < room
                ? captured
                : realloc(captured, sizeof *captured + (room *= 2) * sizeof *captured->members);
        if (!larger || !add_member(captured = larger, &steps[i]))
            break;
    }
    captured->arg_size =
        argument_offset(captured->arg_size, CACHE_LINE); /* so that submit aligns it */
    captured->staged_args = calloc(2, captured->arg_size);
    if (captured->member_count < 2 || !captured->staged_args) {
        captured_graph_drop(captured);
        return NULL;
    }
    captured->captured_args = captured->staged_args + captured->arg_size;
    memcpy(captured->staged_args, &captured, sizeof(struct captured_graph *));
    captured->name = phrase_of("graph of %.80s and %zu more", steps->codelet->key.name,
                               captured->member_count - 1);
    captured->codelet =
        (rigel_codelet){.name = captured->name.chars, .cpu = run_graph, .cuda = &graph_on_gpu};
    return captured;
}

size_t captured_graph_length(const struct captured_graph *captured) {
    return captured->member_count;
}

void captured_graph_drop(struct captured_graph *captured) {
    if (!captured || atomic_fetch_sub(&captured->references, 1) != 1)
        return;
    if (captured->graph && !device_is_lost(captured->device))
        captured->device->driver->free_capture(captured->device, captured->graph);
    free(captured->staged_args);
    free(captured);
}

static void finalize(const struct task *task) {
    captured_graph_drop(*(struct captured_graph *const *)task->arg);
}

/* Always on the first stream, whose library handles the graph has built in. */
bool captured_graph_submit(struct captured_graph *captured, const struct step *steps) {
    for (size_t i = 0; i < captured->member_count; i++)
        if (captured->members[i].arg_size)
            memcpy(captured->staged_args + captured->members[i].arg_at, steps[i].task.arg.ptr,
                   captured->members[i].arg_size);
    rigel_task task = {RIGEL_TASK_FIELDS(&captured->codelet),
                       .more_data = captured->accesses,
                       .more_count = captured->operand_count,
                       .arg = {captured->staged_args, captured->arg_size},
                       .priority = captured->priority,
                       .on = RIGEL_ON_WORKER(cpus.count + captured->device->streams->id)};
    atomic_fetch_add(&captured->references, 1);
    if (entry_submit(&task, steps->site, &(struct privileges){finalize, !captured->needs_device}) ==
        RIGEL_OK)
        return true;
    atomic_fetch_sub(&captured->references, 1);
    return false;
}
