#include "api/admit.h"

#include "base/settings.h"
#include "checks/unheld.h"
#include "data/home_file.h"
#include "data/scratch.h"
#include "graph/overlap.h"
#include "graph/reduction.h"

/* Says whether the `submission` has now reached some whole by two ways, and writes there: directly
 * and through a piece, or through two views. Only then can two of its operands conflict. Each whole
 * above `handle` remembers how it was first reached. */
static bool is_reached_twice(const struct handle *handle, bool writes, uint64_t submission) {
    bool may_conflict = false;
    const struct view *through = NULL;
    for (const struct handle *step = handle;; step = view_of(step)->whole) {
        struct features *seen = step->features;
        if (first_view(step)) {
            if (seen->named_by != submission) {
                seen->named_by = submission;
                seen->named_through = through;
                seen->named_twice = seen->named_to_write = false;
            }
            seen->named_twice |= seen->named_through != through;
            seen->named_to_write |= writes;
            may_conflict |= seen->named_twice && seen->named_to_write;
        }
        if (!view_of(step))
            return may_conflict;
        /* A halo reaches past its piece, so it is a way of its own all the way up. */
        through = through && through->is_halo ? through : view_of(step);
    }
}

static bool changes_value(const struct handle *handle, unsigned mode) {
    return !access_bypasses(handle, mode) && mode != RIGEL_READ && mode != RIGEL_SCRATCH_SPACE;
}

/* Refuses a write to a halo or a read-only file, or to cells that an earlier access of the request
 * has too. */
static rigel_status check_views(const struct request *request, size_t index, uint64_t submission) {
    const rigel_access *access = request_access(request, index);
    const struct handle *handle = handle_find(access->handle);
    const struct handle *step = handle;
    while (!step->order.closing && view_of(step))
        step = view_of(step)->whole;
    if (step->order.closing)
        return fail(RIGEL_EINVAL, "%s is being unregistered", handle_label(step).chars);
    bool writes = changes_value(handle, access->mode);
    if (writes && handle_is_halo(handle))
        return fail(RIGEL_EINVAL,
                    "%s is a halo, which can only be read; write the piece that it surrounds",
                    handle_label(handle).chars);
    if (writes && handle_file(step) && handle_file(step)->mode == RIGEL_READ &&
        !request_ends_handle(request) && !request->only_waits)
        return fail(RIGEL_EINVAL, "%s can only be read, since %s was registered with RIGEL_READ",
                    handle_label(handle).chars, file_range_label(handle_file(step)).chars);
    for (size_t i = is_reached_twice(handle, writes, submission) ? index : 0; i-- > 0;) {
        const rigel_access *earlier = request_access(request, i);
        const struct handle *other = handle_find(earlier->handle);
        if (other != handle && (writes || changes_value(other, earlier->mode)) &&
            pieces_overlap(handle, other))
            return fail(RIGEL_EINVAL, "%s and %s overlap, and the task writes there%s",
                        handle_label(other).chars, handle_label(handle).chars,
                        handle_is_halo(handle) || handle_is_halo(other) ? "; write a second array"
                                                                        : "");
    }
    return RIGEL_OK;
}

static rigel_status check_access(struct handle *handle, unsigned mode) {
    if (mode & (RIGEL_LOOSE | RIGEL_BYPASS))
        return handle_features(handle) ? RIGEL_OK : RIGEL_ENOMEM;
    if ((mode & (RIGEL_READ | RIGEL_COMMUTING_WRITE)) && handle_contents(handle) != CONTENTS_FULL)
        return fail(RIGEL_EINVAL,
                    "%s is read, but %s has not been written since it was discarded, or registered "
                    "without a buffer",
                    handle_label(handle).chars,
                    first_view(handle) || view_of(handle) ? "it or a part of the whole" : "it");
    if (mode == RIGEL_REDUCTION && !reduction_of(handle))
        return fail(RIGEL_EINVAL, "%s has no reduction: call rigel_set_reduction first%s",
                    handle_label(handle).chars, view_of(handle) ? ", on each piece" : "");
    if (mode == RIGEL_REDUCTION && atomic_load(&reduction_of(handle)->is_unloaded))
        return fail(RIGEL_EINVAL, "the library with the reduction of %s was unloaded",
                    handle_label(handle).chars);
    if (mode == RIGEL_REDUCTION && handle_contents(handle) == CONTENTS_PARTIAL)
        return fail(RIGEL_EINVAL,
                    "only some pieces of %s have contents, so a reduction can neither add to it "
                    "nor start afresh; write the other pieces, or discard it",
                    handle_label(handle_root(handle)).chars);
    if (mode == RIGEL_SCRATCH_SPACE)
        return scratch_open(handle);
    return mode == RIGEL_COMMUTING_WRITE && !handle_features(handle) ? RIGEL_ENOMEM : RIGEL_OK;
}

static rigel_status implicit_for_all(struct implicit_tasks *implicit,
                                     const struct request *request) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < request_count(request); i++) {
        const rigel_access *access = request_access(request, i);
        struct handle *handle = handle_find(access->handle);
        status = request_ends_handle(request) ? implicit_for_end(implicit, handle)
                                              : implicit_for_access(implicit, handle, access->mode);
    }
    return status;
}

static unsigned role_of(struct handle *handle, unsigned mode) {
    return access_is_basic(mode) ? 0 : access_with_role(handle, mode).role;
}

/* A handle may be listed twice only in one role. `listed_by` otherwise holds a node's serial, which
 * the complement of a submission's number never is. */
static rigel_status check_repeat(const struct request *request, size_t index, uint64_t submission) {
    const rigel_access *access = request_access(request, index);
    struct handle *handle = handle_find(access->handle);
    if (handle->order.listed_by == ~submission &&
        role_of(handle, access->mode) !=
            role_of(handle, request_access(request, handle->order.listed_at)->mode))
        return fail(RIGEL_EINVAL, "%s is listed again in a mode that does not mix with the first",
                    handle_label(handle).chars);
    handle->order.listed_by = ~submission;
    handle->order.listed_at = (uint32_t)index;
    return RIGEL_OK;
}

/* Checks the accesses against each other, and inserts what must precede them. */
static NEVER_INLINE rigel_status admit_slowly(struct implicit_tasks *implicit,
                                              const struct request *request) {
    uint64_t submission = implicit->number;
    size_t count = request_count(request);
    bool has_overlaps = false;
    for (size_t i = 0; i < count; i++) {
        const rigel_access *access = request_access(request, i);
        struct handle *handle = handle_find(access->handle);
        rigel_status status = check_repeat(request, i, submission);
        if (status || (status = check_views(request, i, submission)) ||
            (status = check_access(handle, access->mode)))
            return request_refuse(request, i, status);
        has_overlaps = has_overlaps || rights_apply(handle_root(handle));
    }

    for (size_t i = 0; i < count; i++) {
        const rigel_access *access = request_access(request, i);
        struct handle *handle = handle_find(access->handle);
        if (settings.checks & CHECK_HOLDS)
            unheld_note_access(handle, request->kind, access->mode);
        if (access->mode == RIGEL_REDUCTION)
            graph_note_unsettled(handle);
    }

    /* The nodes that order overlapping handles need the views open, so the implicit tasks go first.
     * Those nodes may switch some views back, so the implicit tasks are then made again. */
    rigel_status status = implicit_for_all(implicit, request);
    if (!status && has_overlaps && !(status = overlap_order(implicit, request, submission)))
        status = implicit_for_all(implicit, request);
    for (size_t i = 0; !status && i < count; i++) {
        const rigel_access *access = request_access(request, i);
        if (access->mode == RIGEL_REDUCTION)
            status = reduction_add(implicit, handle_find(access->handle), submission, request->on);
        else if (request_ends_handle(request))
            status = reduction_end_lanes(implicit, handle_find(access->handle));
    }
    return status || graph.credit ? status : graph_renew_credit(false);
}

static rigel_use use_of(const struct request *request) {
    switch (request->kind) {
    case TASK_HOLD:
        return request->is_unregister ? RIGEL_USE_UNREGISTER
               : request->only_waits  ? RIGEL_USE_HINT
                                      : RIGEL_USE_HOLD;
    case TASK_HINT: return RIGEL_USE_HINT;
    case TASK_DISCARD: return RIGEL_USE_DISCARD;
    case TASK_UNREGISTER: return RIGEL_USE_UNREGISTER;
    default: return RIGEL_USE_TASK;
    }
}

rigel_status admit_ask_front_ends(const struct handle *handle, rigel_use use,
                                  const rigel_access *access) {
    assert_held(&graph.lock);
    rigel_status status = RIGEL_OK;
    for (; !status && handle; handle = view_of(handle) ? view_of(handle)->whole : NULL) {
        const struct features *features = handle->features;
        if (features && features->access_check)
            status = features->access_check(features->access_check_arg, use, access);
    }
    if (status)
        status_take_back();
    return status;
}

/* Checks one access without regard to the others. Sets `*is_slow` if it needs admit_slowly. */
static rigel_status check_alone(const struct request *request, const rigel_access *access,
                                bool *is_slow) {
    const struct handle *handle = handle_find(access->handle);
    if (unlikely(!handle))
        return RIGEL_EINVAL;
    const struct ordering *order = &handle->order;
    rigel_status status = RIGEL_OK;
    /* The front end goes first, since it knows best why data is missing. */
    if (unlikely(order->has_access_check || order->needs_implicit_tasks) && !order->closing)
        status = admit_ask_front_ends(handle, use_of(request), access);
    *is_slow |= request_ends_handle(request) && reduction_of(handle); /* its lanes must end too */
    if (status || likely(admit_is_needless(handle, access->mode)))
        return status;
    if (!access_is_basic(access->mode) &&
        access_check_role(access->mode, request->kind == TASK_BODY))
        return RIGEL_EINVAL;
    if (order->closing)
        return fail(RIGEL_EINVAL, "%s is being unregistered", handle_label(handle).chars);
    if (access_is_basic(access->mode) && !order->needs_implicit_tasks && !order->needs_admission)
        return fail(
            RIGEL_EINVAL,
            "%s is read, but nothing has written it since it was %s; write it first with RIGEL_W",
            handle_label(handle).chars,
            order->writer_serial ? "discarded" : "registered without a buffer");
    *is_slow = true;
    return RIGEL_OK;
}

struct task *admit_and_prepare(const struct request *request, struct task **ready,
                               rigel_status *status) {
    assert_held(&graph.lock);
    bool is_slow = false;
    for (size_t i = 0; i < request_count(request); i++) {
        if (unlikely(*status = check_alone(request, request_access(request, i), &is_slow))) {
            request_refuse(request, i, *status);
            return NULL;
        }
    }
    for (size_t i = 0; i < request->after_count; i++) {
        slot_of_event(request->after[i], status);
        if (unlikely(*status)) {
            fail(*status, "after[%zu]: %s", i, status_message());
            return NULL;
        }
    }
    if (likely(!is_slow))
        return task_prepare(request, status);

    struct implicit_tasks implicit = implicit_begin(request->site);
    *status = admit_slowly(&implicit, request);
    *ready = implicit.ready;
    struct task *task = *status ? NULL : task_prepare(request, status);
    if (task && history_is_kept() && request->kind == TASK_BODY)
        task_extra(task)->may_be_followed = true;
    if (task && implicit.has_overlapping_operands)
        task_extra(task)->has_overlapping_operands = true;
    if (task && implicit.writes_held_memory && request->kind == TASK_BODY)
        task_extra(task)->writes_held_memory = true;
    return task;
}
