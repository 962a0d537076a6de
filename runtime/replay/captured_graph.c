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

struct stretch {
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

struct performance {
    const rigel_call *call;
    struct stretch *stretch;
    struct CUstream_st *capturing; /* the stream of a capture that is under way, or NULL */
    const struct member *member;
    int result;
    struct branches *branches; /* NULL unless a graph with branches is being captured */
    bool cannot_branch;
};

static bool uses_cpu_bodies(const struct performance *performance) {
    return performance->call->device < 0 || performance->stretch->device->driver->runs_cpu_bodies;
}

static int call_member(void *context) {
    struct performance *performance = context;
    const struct member *member = performance->member;
    rigel_buffer buffers[MEMBER_OPERANDS];
    for (size_t i = 0; i < member->count; i++)
        buffers[i] = performance->call->data[member->operands[i]];
    rigel_call call = *performance->call;
    call.data = buffers;
    call.count = member->count;
    call.arg = member->arg_size ? (const char *)call.arg + member->arg_at : NULL;
    call.arg_size = member->arg_size;
    int late_status = 0;
    call.context = member->context;
    call.late_status = call.device < 0 ? &late_status : NULL;
    call.stream = performance->capturing ? performance->capturing : call.stream;
    int result = (uses_cpu_bodies(performance) ? member->codelet->key.cpu
                                               : member->codelet->cuda.body)(&call);
    return performance->result = late_status && !result ? body_late_result(late_status) : result;
}

static bool branch_for(struct performance *performance) {
    const struct member *member = performance->member;
    struct device *device = performance->stretch->device;
    void *const *nodes;
    size_t count = branches_before(performance->branches, member->operands, member->writes,
                                   member->count, &nodes);
    performance->cannot_branch = !device->driver->branch(performance->capturing, nodes, count);
    return !performance->cannot_branch;
}

/* A library's handle has a workspace, which is not among the member's data. */
static bool note_tip(struct performance *performance, bool has_asked_for_local) {
    const struct member *member = performance->member;
    struct device *device = performance->stretch->device;
    void *tip = NULL;
    performance->cannot_branch =
        has_asked_for_local || !device->driver->find_tip(performance->capturing, &tip);
    branches_add(performance->branches, member->operands, member->writes, member->count, tip);
    return !performance->cannot_branch;
}

/* These return as a body does. */

static int launch_member(struct performance *performance) {
    const struct member *member = performance->member;
    struct device *device = performance->stretch->device;
    struct launch launch = {
        .cuda = &member->codelet->cuda, .call = call_member, .context = performance};
    rigel_status status = RIGEL_OK;
    if (uses_cpu_bodies(performance))
        call_member(performance);
    else
        status = performance->capturing ? kernels_launch(&launch)
                                        : device->driver->launch(device->streams, 0, &launch);
    if (!status && !performance->result)
        return 0;
    if (!status)
        body_explain(performance->result);
    fail(RIGEL_ETASK, "in task %s (recorded at %s): %s", codelet_label(member->codelet).chars,
         site_of(member->site).chars, status_message());
    return rigel_fail(status_message());
}

static int launch_members(void *context, struct CUstream_st *capturing) {
    struct performance *performance = context;
    const struct stretch *stretch = performance->stretch;
    int result = 0;
    performance->capturing = capturing;
    for (size_t i = 0; !result && i < stretch->member_count; i++) {
        performance->member = &stretch->members[i];
        size_t locals_asked = this_thread.locals_asked;
        result = performance->branches && !branch_for(performance) ? 1 : launch_member(performance);
        if (!result && performance->branches &&
            !note_tip(performance, this_thread.locals_asked != locals_asked))
            result = 1;
    }
    return result;
}

static int capture_member(void *context, struct CUstream_st *capturing) {
    struct performance *performance = context;
    performance->capturing = capturing;
    int result = launch_member(performance);
    performance->capturing = NULL;
    return result;
}

struct trial {
    struct performance *performance;
    enum capture_result result;
};

static int run_trial(void *context) {
    struct trial *trial = context;
    struct device *device = trial->performance->stretch->device;
    trial->result = device->driver->capture(device, NULL, capture_member, trial->performance);
    return 0;
}

/* As a launch, which puts the per-thread default stream in order if the body may use that. */
static enum capture_result try_member(struct performance *performance) {
    struct device *device = performance->stretch->device;
    struct trial trial = {performance, CAPTURE_FAILED};
    struct launch launch = {
        .cuda = &performance->member->codelet->cuda, .call = run_trial, .context = &trial};
    return device->driver->launch(device->streams, 0, &launch) ? CAPTURE_FAILED : trial.result;
}

/* A body that launches on a default stream, or through a library handle that is bound to the
 * worker's stream, runs at once instead of being captured. So the first replay launches the members
 * one by one, each after a trial capture. If that stays empty, the member has done its work
 * already, and in its proper place. */
static int try_members(struct performance *performance) {
    struct stretch *stretch = performance->stretch;
    int result = 0;
    for (size_t i = 0; !result && i < stretch->member_count; i++) {
        performance->member = &stretch->members[i];
        enum capture_result trial =
            stretch->defies_capture ? CAPTURE_IMPOSSIBLE : try_member(performance);
        stretch->defies_capture = trial == CAPTURE_EMPTY || trial == CAPTURE_IMPOSSIBLE;
        result = trial == CAPTURE_FAILED  ? rigel_fail(status_message())
                 : trial == CAPTURE_EMPTY ? 0
                                          : launch_member(performance);
    }
    stretch->is_tried = !result;
    return result;
}

static bool is_unchanged(const struct stretch *stretch, const rigel_call *call) {
    for (size_t i = 0; i < call->count; i++)
        if (stretch->captured_buffers[i] != call->data[i].ptr)
            return false;
    return stretch->is_captured && memcmp(stretch->captured_args, call->arg, call->arg_size) == 0;
}

static enum capture_result capture(struct performance *performance) {
    struct stretch *stretch = performance->stretch;
    struct device *device = stretch->device;
    size_t accesses = 0;
    for (size_t i = 0; i < stretch->member_count; i++)
        accesses += stretch->members[i].count;
    performance->branches =
        stretch->is_linear ? NULL : branches_new(stretch->operand_count, accesses);
    performance->cannot_branch = false;
    enum capture_result result =
        device->driver->capture(device, &stretch->graph, launch_members, performance);
    branches_free(performance->branches);
    performance->branches = NULL;
    stretch->is_linear |= performance->cannot_branch;
    return performance->cannot_branch ? capture(performance) : result;
}

static int run_stretch(const rigel_call *call) {
    struct stretch *stretch = *(struct stretch *const *)call->arg;
    struct device *device = stretch->device;
    const struct driver *driver = device->driver;
    struct performance performance = {.call = call, .stretch = stretch};
    if (call->device < 0 || stretch->defies_capture)
        return launch_members(&performance, NULL);
    if (driver->capture && !stretch->is_tried)
        return try_members(&performance);

    if (!is_unchanged(stretch, call)) {
        stretch->is_captured = false;
        enum capture_result result = driver->capture ? capture(&performance) : CAPTURED;
        if (result == CAPTURE_FAILED)
            return rigel_fail(status_message());
        stretch->defies_capture = result != CAPTURED;
        if (stretch->defies_capture)
            return result == CAPTURE_EMPTY ? 0 : launch_members(&performance, NULL);
        for (size_t i = 0; i < call->count; i++)
            stretch->captured_buffers[i] = call->data[i].ptr;
        memcpy(stretch->captured_args, call->arg, call->arg_size);
        stretch->is_captured = true;
        atomic_fetch_add(&device->graph_captures, 1);
    }
    atomic_fetch_add(&device->graph_launches, 1);
    if (!driver->capture)
        return launch_members(&performance, NULL);
    return driver->launch_capture(device->streams, stretch->graph) ? rigel_fail(status_message())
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

static const rigel_cuda_body stretch_on_gpu = {.size = sizeof stretch_on_gpu,
                                               .body = run_stretch,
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
static bool may_overlap(const struct stretch *stretch, struct handle *handle) {
    for (size_t i = 0; i < stretch->operand_count; i++) {
        struct handle *other = handle_find(stretch->accesses[i].handle);
        if (other && handle_root(other) == handle_root(handle) && view_of(other) != view_of(handle))
            return true;
    }
    return false;
}

/* SIZE_MAX if an access cannot be in a graph. Counts a handle each time it is new to the stretch.
 */
static size_t bytes_added(const struct stretch *stretch, const struct step *step,
                          unsigned short *places) {
    size_t bytes = 0;
    lock_take(&graph.lock);
    for (size_t i = 0; bytes != SIZE_MAX && i < step->task.more_count; i++) {
        const rigel_access *access = &step->task.more_data[i];
        struct handle *handle = handle_find(access->handle);
        places[i] = 0;
        while (places[i] < stretch->operand_count &&
               stretch->accesses[places[i]].handle.index != access->handle.index)
            places[i]++;
        if (!handle || access->mode < RIGEL_READ || access->mode > RIGEL_READ_WRITE ||
            handle_custom(handle) ||
            (places[i] == stretch->operand_count && may_overlap(stretch, handle)))
            bytes = SIZE_MAX;
        else if (places[i] == stretch->operand_count)
            bytes += handle_bytes(handle);
    }
    lock_drop(&graph.lock);
    return bytes;
}

/* What the stretch writes before reading it need not be fetched. */
static void add_accesses(struct stretch *stretch, struct member *member, const struct step *step) {
    size_t known = stretch->operand_count;
    for (size_t i = 0; i < member->count; i++) {
        const rigel_access *access = &step->task.more_data[i];
        size_t place = member->operands[i];
        while (place >= known && place < stretch->operand_count &&
               stretch->accesses[place].handle.index != access->handle.index)
            place++;
        if (place == stretch->operand_count)
            stretch->accesses[stretch->operand_count++] = *access;
        stretch->accesses[place].mode |= place < known ? access->mode & RIGEL_WRITE : access->mode;
        member->operands[i] = (unsigned short)place;
        member->writes[i] = access->mode & RIGEL_WRITE;
    }
}

static bool add_member(struct stretch *stretch, const struct step *step) {
    struct member *member = &stretch->members[stretch->member_count];
    *member = (struct member){step->codelet,
                              step->context,
                              step->site,
                              argument_offset(stretch->arg_size, step->task.arg.size),
                              step->task.arg.size,
                              step->task.more_count,
                              {0},
                              {0}};
    if (member->arg_at + member->arg_size > RIGEL_MAX_ARG_SIZE ||
        stretch->operand_count + member->count > MOST_OPERANDS)
        return false;
    /* Half, so that the data of other tasks is not driven out at every replay. */
    size_t bytes = bytes_added(stretch, step, member->operands);
    if (bytes > stretch->device->memory_limit / 2 - stretch->bytes)
        return false;
    add_accesses(stretch, member, step);
    stretch->bytes += bytes;
    stretch->is_linear |= step->codelet->cuda.kernel_count == 0;
    stretch->needs_device |= !placement_allows_cpus(step->codelet, step->task.on);
    stretch->arg_size = member->arg_at + member->arg_size;
    stretch->priority =
        stretch->member_count++ ? MAX(stretch->priority, step->task.priority) : step->task.priority;
    return true;
}

struct stretch *stretch_new(const struct step *steps, size_t count) {
    struct device *device = settings.checks ? NULL : sole_device(steps);
    size_t room = 2;
    struct stretch *stretch = device && count >= 2 && sole_device(&steps[1]) == device
                                  ? calloc(1, sizeof *stretch + room * sizeof *stretch->members)
                                  : NULL;
    if (!stretch)
        return NULL;
    stretch->references = 1;
    stretch->device = device;
    stretch->arg_size = sizeof(struct stretch *);
    for (size_t i = 0; i < MIN(count, MOST_MEMBERS) && sole_device(&steps[i]) == device; i++) {
        struct stretch *larger =
            i < room ? stretch
                     : realloc(stretch, sizeof *stretch + (room *= 2) * sizeof *stretch->members);
        if (!larger || !add_member(stretch = larger, &steps[i]))
            break;
    }
    stretch->arg_size =
        argument_offset(stretch->arg_size, CACHE_LINE); /* so that submit aligns it */
    stretch->staged_args = calloc(2, stretch->arg_size);
    if (stretch->member_count < 2 || !stretch->staged_args) {
        stretch_drop(stretch);
        return NULL;
    }
    stretch->captured_args = stretch->staged_args + stretch->arg_size;
    memcpy(stretch->staged_args, &stretch, sizeof(struct stretch *));
    stretch->name = phrase_of("graph of %.80s and %zu more", steps->codelet->key.name,
                              stretch->member_count - 1);
    stretch->codelet =
        (rigel_codelet){.name = stretch->name.chars, .cpu = run_stretch, .cuda = &stretch_on_gpu};
    return stretch;
}

size_t stretch_length(const struct stretch *stretch) {
    return stretch->member_count;
}

void stretch_drop(struct stretch *stretch) {
    if (!stretch || atomic_fetch_sub(&stretch->references, 1) != 1)
        return;
    if (stretch->graph && !device_is_lost(stretch->device))
        stretch->device->driver->free_capture(stretch->device, stretch->graph);
    free(stretch->staged_args);
    free(stretch);
}

static void finalize(const struct task *task) {
    stretch_drop(*(struct stretch *const *)task->arg);
}

/* Always on the first stream, whose library handles the graph has built in. */
bool stretch_submit(struct stretch *stretch, const struct step *steps) {
    for (size_t i = 0; i < stretch->member_count; i++)
        if (stretch->members[i].arg_size)
            memcpy(stretch->staged_args + stretch->members[i].arg_at, steps[i].task.arg.ptr,
                   stretch->members[i].arg_size);
    rigel_task task = {RIGEL_TASK_FIELDS(&stretch->codelet),
                       .more_data = stretch->accesses,
                       .more_count = stretch->operand_count,
                       .arg = {stretch->staged_args, stretch->arg_size},
                       .priority = stretch->priority,
                       .on = RIGEL_ON_WORKER(cpus.count + stretch->device->streams->id)};
    atomic_fetch_add(&stretch->references, 1);
    if (entry_submit(&task, steps->site, &(struct privileges){finalize, !stretch->needs_device}) ==
        RIGEL_OK)
        return true;
    atomic_fetch_sub(&stretch->references, 1);
    return false;
}
