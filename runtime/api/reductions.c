/* The public calls that give a handle its type, its tolerance or its reduction, or steer a round of
 * it, and the bodies of the implicit tasks that start and merge lanes: see graph/reduction.h. */
#include "api/entry.h"

#include "api/submit.h"
#include "base/log.h"
#include "base/user_code.h"
#include "data/builtin_reductions.h"
#include "device/kernels.h"
#include "graph/body.h"
#include "graph/overlap.h"
#include "graph/reduction.h"
#include "graph/rights.h"
#include "policy/placement.h"
#include "sched/dispatch.h"

/* ---- Types ----------------------------------------------------------------------------------- */

static rigel_status set_type(struct handle *handle, rigel_type type) {
    if ((unsigned)type > RIGEL_BYTE)
        return fail(RIGEL_EINVAL, "%d is not a rigel_type", (int)type);
    if (handle_custom(handle))
        return fail(RIGEL_EINVAL, "%s has a custom layout; give its `types` there",
                    handle_label(handle).chars);
    if (handle->host.element_size % type_width(type) != 0)
        return fail(RIGEL_EINVAL,
                    "the elements of %s have %zu bytes, which is no multiple of the type's %zu",
                    handle_label(handle).chars, handle->host.element_size, type_width(type));
    store_relaxed(&handle->type, (unsigned char)type);
    return RIGEL_OK;
}

rigel_status rigel_set_type_at(rigel_handle value, rigel_type type, const char *file, int line) {
    ENTER_CALL;
    struct handle *handle;
    rigel_status status = entry_lock_handle(value, true, &handle);
    if (!status) {
        status = set_type(handle, type);
        graph_unlock();
    }
    return entry_return(status, "rigel_set_type", file, line);
}

rigel_status rigel_set_tolerance_at(rigel_handle value, double tolerance, const char *file,
                                    int line) {
    ENTER_CALL;
    struct handle *handle = NULL;
    rigel_status status = tolerance >= 0 ? entry_lock_handle(value, true, &handle)
                                         : fail(RIGEL_EINVAL, "the tolerance is %g", tolerance);
    if (!status) {
        status = handle_features(handle) ? RIGEL_OK : RIGEL_ENOMEM;
        if (!status)
            store_relaxed(&handle->features->tolerance, tolerance);
        graph_unlock();
    }
    return entry_return(status, "rigel_set_tolerance", file, line);
}

/* ---- Rigel's own codelets -------------------------------------------------------------------- */

static const struct reduction *reduction_in(const rigel_call *call) {
    return *(const struct reduction *const *)call->arg;
}

/* With one operand the task is a start, and otherwise a merge. */
static void call_functions(void *arg) {
    const rigel_call *call = arg;
    const struct reduction_methods *methods = &reduction_in(call)->methods;
    if (call->count == 1)
        methods->identity(&call->data[0], methods->arg);
    for (size_t i = 1; i < call->count; i++)
        methods->combine(&call->data[0], &call->data[i], methods->arg);
}

static int run_functions(const rigel_call *call) {
    if (!loader_begin_call(&reduction_in(call)->is_unloaded))
        return rigel_fail("the library with its reduction was unloaded");
    struct user_code code = {call->count == 1 ? "the identity function of"
                                              : "the combine function of",
                             body_running_here()->operands[0].handle->name};
    rigel_status status = user_code_run(code, call_functions, (void *)call);
    loader_end_call();
    return status ? rigel_fail(status_message()) : 0;
}

/* With one operand there is nothing to do: the worker has just filled it with the identity. */
static int merge_on_host(const rigel_call *call) {
    if (call->count > 1)
        call_functions((void *)call);
    return 0;
}

static int merge_on_gpu(const rigel_call *call) {
    struct stream *stream = worker_stream(call->worker);
    struct reduce step = builtin_step(reduction_in(call)->methods.builtin, &call->data[0]);
    for (size_t i = 1; i < call->count; i++)
        step.from[step.from_count++] = call->data[i].ptr;
    return stream->device->driver->reduce(stream, &step) ? rigel_fail(status_message()) : 0;
}

/* ---- Setting a reduction --------------------------------------------------------------------- */

static rigel_status intern_own(rigel_codelet codelet, struct codelet **record) {
    codelet.timeout = RIGEL_NONE;
    codelet.context = &context_of_rigel;
    return codelet_intern(&codelet, record);
}

/* Whether every GPU can merge that type. If its driver cannot compile PTX, the host does it. */
static bool load_merges(rigel_type type) {
    for (int i = 0; i < devices.count; i++) {
        struct device *device = devices.at[i];
        if (!device->driver->load_merges || device_enter(device))
            continue;
        rigel_status status = device->driver->load_merges(device, type);
        device_leave(device);
        if (status) {
            log_line(LOG_INFO, "%s: %s; the host will merge them", device->name, status_message());
            return false;
        }
    }
    return true;
}

static bool accepts_no_gpu(const rigel_device_info *device) {
    return device->cuda_ordinal < 0;
}

static rigel_status set_reduction(rigel_handle value, const struct reduction_methods *methods) {
    struct handle *handle;
    rigel_status status = entry_lock_handle(value, true, &handle);
    if (status)
        return status;
    const struct reduction *old = reduction_of(handle);
    if (handle_custom(handle))
        status = fail(RIGEL_EINVAL,
                      "%s has a custom layout, which cannot be reduced or be scratch space",
                      handle_label(handle).chars);
    else if (methods->builtin.type && (!old || old->methods.builtin.type == methods->builtin.type))
        status = set_type(handle, methods->builtin.type);
    if (!status)
        status = reduction_set(handle, methods);
    graph_unlock();
    return status;
}

static rigel_status set_builtin(rigel_handle handle, rigel_operation operation, rigel_type type) {
    static const rigel_cuda_body on_gpu = BODY_WITHOUT_RUNTIME(merge_on_gpu, kernels_find_none);
    if (operation < RIGEL_SUM || operation > RIGEL_MAX || type == RIGEL_UNTYPED)
        return fail(RIGEL_EINVAL, "it takes RIGEL_SUM, RIGEL_MIN or RIGEL_MAX, and then a type");
    if ((unsigned)type > RIGEL_BYTE)
        return fail(RIGEL_EINVAL, "%d is not a rigel_type", (int)type);
    struct reduction_methods methods = {.builtin = {operation, type},
                                        .combine = builtin_combine(type),
                                        .arg = (void *)(uintptr_t)operation};
    rigel_status status = entry_check();
    if (!status)
        status = intern_own((rigel_codelet){.name = "merge",
                                            .cpu = merge_on_host,
                                            .cuda = &on_gpu,
                                            .accepts = load_merges(type) ? NULL : accepts_no_gpu},
                            &methods.merge);
    return status ? status : set_reduction(handle, &methods);
}

rigel_status rigel_set_reduction_at(rigel_handle handle, rigel_operation operation, rigel_type type,
                                    const char *file, int line) {
    ENTER_CALL;
    return entry_return(set_builtin(handle, operation, type), "rigel_set_reduction", file, line);
}

static bool accepts_no_device(const rigel_device_info *device) {
    (void)device;
    return false;
}

rigel_status rigel_set_custom_reduction_at(rigel_handle handle, rigel_identity *identity,
                                           rigel_combine *combine, void *arg, const char *file,
                                           int line) {
    ENTER_CALL;
    struct reduction_methods methods = {.identity = identity, .combine = combine, .arg = arg};
    rigel_codelet on_host = {.name = "start", .cpu = run_functions, .accepts = accepts_no_device};
    rigel_status status =
        identity && combine ? entry_check() : fail(RIGEL_EINVAL, "one of the functions is NULL");
    if (!status && !(status = intern_own(on_host, &methods.start))) {
        loader_watch((uintptr_t)identity);
        loader_watch((uintptr_t)combine);
        on_host.name = "merge";
        status = intern_own(on_host, &methods.merge);
    }
    return entry_return(status ? status : set_reduction(handle, &methods),
                        "rigel_set_custom_reduction", file, line);
}

static rigel_status intern_step(const rigel_codelet *given, size_t header_size, size_t count,
                                struct codelet **record) {
    rigel_status status = submit_intern(given, header_size, record);
    if (status)
        return status;
    const rigel_codelet *key = &(*record)->key;
    if (key->arg_size || (key->data_count && key->data_count != count))
        return fail(RIGEL_EINVAL,
                    "codelet %s will get %zu handle%s and no argument, but expects otherwise",
                    codelet_label(*record).chars, count, plural(count));
    return key->cpu ? RIGEL_OK : placement_check(*record, 0);
}

rigel_status rigel_set_reduction_codelets_at(rigel_handle handle, const rigel_codelet *start,
                                             const rigel_codelet *merge, size_t codelet_size,
                                             const char *file, int line) {
    ENTER_CALL;
    struct reduction_methods methods = {0};
    rigel_status status = entry_check();
    if (!status && !(status = intern_step(start, codelet_size, 1, &methods.start)) &&
        !(status = intern_step(merge, codelet_size, 2, &methods.merge))) {
        methods.start_context = start->context;
        methods.merge_context = merge->context;
        status = set_reduction(handle, &methods);
    }
    return entry_return(status, "rigel_set_reduction_codelets", file, line);
}

/* ---- Steering a round ------------------------------------------------------------------------ */

/* Inserts what a reducer would need before it, so that the handle's lanes may start or merge. */
static rigel_status order_as_reducer(struct implicit_tasks *implicit, struct handle *handle) {
    if (!reduction_of(handle))
        return fail(RIGEL_EINVAL, "%s has no reduction: call rigel_set_reduction first",
                    handle_label(handle).chars);
    if (atomic_load(&reduction_of(handle)->is_unloaded))
        return fail(RIGEL_EINVAL, "the library with the reduction of %s was unloaded",
                    handle_label(handle).chars);
    rigel_access access = RIGEL_REDUCE(handle_value(handle));
    struct request request = {
        .kind = TASK_BODY, .site = implicit->site, .data = &access, .data_count = 1};
    rigel_status status = implicit_for_access(implicit, handle, RIGEL_REDUCTION);
    /* The nodes that order overlapping handles may switch some views back. */
    if (!status && rights_apply(handle_root(handle)) &&
        !(status = overlap_order(implicit, &request, implicit->number)))
        status = implicit_for_access(implicit, handle, RIGEL_REDUCTION);
    return status;
}

struct steering {
    enum {
        BEGIN_LANES,
        GET_LANE,
        END_LANES
    } call;
    size_t number; /* of the reducers so far, or of a lane */
    rigel_mode mode;
    rigel_handle *lane;
};

static rigel_status steer(rigel_handle value, struct steering steering, struct site site) {
    struct handle *handle, *lane = NULL;
    rigel_status status = entry_check_not_recording();
    if (status || (status = entry_lock_handle(value, true, &handle)))
        return status;
    struct implicit_tasks implicit = implicit_begin(site);
    if (!(status = order_as_reducer(&implicit, handle)))
        status = steering.call == BEGIN_LANES
                     ? reduction_begin_steering(&implicit, handle, steering.number)
                 : steering.call == GET_LANE
                     ? reduction_get_lane(&implicit, handle, steering.number, steering.mode, &lane)
                     : reduction_end_steering(&implicit, handle);
    if (!status && lane && steering.lane)
        *steering.lane = handle_value(lane);
    if (!status)
        graph_note_unsettled(handle);
    graph_unlock();
    dispatch(implicit.ready);
    return status;
}

rigel_status rigel_begin_lanes_at(rigel_handle handle, size_t reducers, const char *file,
                                  int line) {
    ENTER_CALL;
    struct steering steering = {.call = BEGIN_LANES, .number = reducers};
    return entry_return(steer(handle, steering, (struct site){file, line}), "rigel_begin_lanes",
                        file, line);
}

rigel_status rigel_get_lane_at(rigel_handle handle, size_t index, rigel_mode mode,
                               rigel_handle *lane, const char *file, int line) {
    ENTER_CALL;
    struct steering steering = {GET_LANE, index, mode, lane};
    return entry_return(steer(handle, steering, (struct site){file, line}), "rigel_get_lane", file,
                        line);
}

rigel_status rigel_end_lanes_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    struct steering steering = {.call = END_LANES};
    return entry_return(steer(handle, steering, (struct site){file, line}), "rigel_end_lanes", file,
                        line);
}
