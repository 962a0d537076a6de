#include "api/admit.h"

#include "base/settings.h"
#include "checks/unheld.h"
#include "data/privates.h"
#include "graph/overlap.h"

/* Two accesses conflict if they reach some handle by different ways and one of them writes. */
static rigel_status check_views(const struct handle *handle, bool writes, uint64_t submission) {
    const struct view *through = NULL;
    for (const struct handle *step = handle; step;
         through = view_of(step), step = through ? through->whole : NULL) {
        struct features *seen = step->features;
        if (step->order.closing)
            return fail(RIGEL_EINVAL, "%s is being unregistered", handle_label(step).chars);
        if (!first_view(step))
            continue;
        if (seen->named_by != submission) {
            seen->named_by = submission;
            seen->named_through = through;
            seen->named_handle = handle;
            seen->named_twice = seen->named_to_write = false;
        }
        seen->named_twice |= seen->named_through != through;
        seen->named_to_write |= writes;
        if (seen->named_twice && seen->named_to_write)
            return fail(
                RIGEL_EINVAL,
                "%s and %s overlap or belong to different views of %s, and the task writes there",
                handle_label(seen->named_handle).chars, handle_label(handle).chars,
                handle_label(step).chars);
    }
    return RIGEL_OK;
}

static rigel_status check_access(const struct implicit_tasks *implicit, struct handle *handle,
                                 unsigned mode, uint64_t submission) {
    rigel_status status = check_views(
        handle, !access_bypasses(handle, mode) && mode != RIGEL_READ && mode != RIGEL_SCRATCH_SPACE,
        submission);
    if (status)
        return status;
    if (mode & (RIGEL_LOOSE | RIGEL_BYPASS))
        return handle_features(handle) ? RIGEL_OK : RIGEL_ENOMEM;
    if ((mode & (RIGEL_READ | RIGEL_COMMUTING_WRITE)) && handle_contents(handle) != CONTENTS_FULL)
        return fail(RIGEL_EINVAL,
                    "%s is read, but %s has not been written since it was discarded, or registered "
                    "without a buffer",
                    handle_label(handle).chars,
                    first_view(handle) || view_of(handle) ? "it or a part of the whole" : "it");
    if (mode == RIGEL_REDUCTION &&
        !(privates_count(handle) && handle->features->privates->reduction.combine))
        return fail(RIGEL_EINVAL, "%s has no reduction: call rigel_set_reduction first%s",
                    handle_label(handle).chars, view_of(handle) ? ", on each piece" : "");
    if (mode == RIGEL_REDUCTION && atomic_load(&handle->features->privates->is_unloaded))
        return fail(RIGEL_EINVAL, "the library with the reduction of %s was unloaded",
                    handle_label(handle).chars);
    if (mode == RIGEL_REDUCTION && handle_contents(handle) == CONTENTS_PARTIAL)
        return fail(RIGEL_EINVAL,
                    "only some pieces of %s have contents, so a reduction can neither add to it "
                    "nor start afresh; write the other pieces, or discard it",
                    handle_label(handle_root(handle)).chars);
    if (mode == RIGEL_SCRATCH_SPACE && !privates_open(handle, implicit->workers))
        return handle_custom(handle) ? RIGEL_EINVAL : RIGEL_ENOMEM;
    return mode == RIGEL_COMMUTING_WRITE && !handle_features(handle) ? RIGEL_ENOMEM : RIGEL_OK;
}

static rigel_status implicit_for_all(struct implicit_tasks *implicit,
                                     const struct request *request) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < request->data_count + request->more_count; i++) {
        const rigel_access *access = request_access(request, i);
        status = implicit_for_access(implicit, handle_find(access->handle), access->mode);
    }
    return status;
}

rigel_status admit_request(struct implicit_tasks *implicit, const struct request *request) {
    assert_held(&graph.lock);
    size_t count = request->data_count + request->more_count;
    uint64_t submission = graph.last_serial;
    bool has_shared_memory = false;
    for (size_t i = 0; i < count; i++) {
        const rigel_access *access = request_access(request, i);
        struct handle *handle = handle_find(access->handle);
        rigel_status status = check_access(implicit, handle, access->mode, submission);
        if (status)
            return request_refuse(request, i, status);
        has_shared_memory = has_shared_memory || rights_apply(handle_root(handle));
    }

    for (size_t i = 0; i < count; i++) {
        const rigel_access *access = request_access(request, i);
        struct handle *handle = handle_find(access->handle);
        if (settings.checks & CHECK_HOLDS)
            unheld_note_access(handle, request->kind, access->mode);
        if (access->mode == RIGEL_REDUCTION)
            graph_note_unsettled(handle);
    }

    /* The nodes that order overlapping handles must find the views open, and may then undo a part
     * of the regrouping. */
    rigel_status status = implicit_for_all(implicit, request);
    if (!status && has_shared_memory && !(status = overlap_order(implicit, request, submission)))
        status = implicit_for_all(implicit, request);
    return status || graph.credit ? status : graph_renew_credit(false);
}
