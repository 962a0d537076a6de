/* The public calls that partition a handle, or give it a type, a tolerance or a reduction. Any
 * thread may make them. They work under the graph lock, and refuse a handle that is being
 * unregistered. */
#include "api/entry.h"

#include "base/loader.h"
#include "base/sized.h"
#include "data/builtin_reductions.h"
#include "sched/dispatch.h"

static void name_pieces(const struct view *view, rigel_handle *pieces) {
    for (size_t i = 0; view && i < view->count; i++)
        pieces[i] = handle_value(view->pieces[i]);
}

static rigel_status partition(rigel_handle value, rigel_handle *pieces, size_t room,
                              const rigel_grid *given, size_t size, struct site site) {
    if (!pieces || !given)
        return fail(RIGEL_EINVAL, "the place for the pieces or the grid is NULL");
    rigel_grid grid;
    rigel_status status = SIZED_READ(rigel_grid, &grid, given, size);
    struct handle *whole;
    if (status || (status = entry_lock_handle(value, true, &whole)))
        return status;
    struct view *view = NULL;
    status = view_new(whole, &grid, room / sizeof *pieces, entry_keep_site(site), &view);
    name_pieces(view, pieces);
    lock_drop(&graph.lock);
    return status;
}

rigel_status rigel_partition_at(rigel_handle whole, rigel_handle *pieces, size_t room,
                                const rigel_grid *grid, size_t grid_size, const char *file,
                                int line) {
    ENTER_CALL;
    return entry_return(partition(whole, pieces, room, grid, grid_size, (struct site){file, line}),
                        "rigel_partition", file, line);
}

rigel_status rigel_partition_parts_at(rigel_handle value, rigel_handle *pieces,
                                      const rigel_part *parts, size_t count, size_t managed_size,
                                      const char *file, int line) {
    ENTER_CALL;
    struct handle *whole = NULL;
    rigel_status status = pieces && parts
                              ? entry_lock_handle(value, true, &whole)
                              : fail(RIGEL_EINVAL, "the place for the pieces or the parts is NULL");
    if (!status) {
        struct view *view = NULL;
        status = view_of_parts(whole, parts, count, managed_size,
                               entry_keep_site((struct site){file, line}), &view);
        name_pieces(view, pieces);
        lock_drop(&graph.lock);
    }
    return entry_return(status, "rigel_partition_parts", file, line);
}

static rigel_status unpartition(rigel_handle value, struct site site) {
    rigel_status status = entry_check_not_recording();
    struct handle *piece;
    if (status || (status = entry_lock_handle(value, true, &piece)))
        return status;
    struct implicit_tasks implicit = implicit_begin(site);
    status = view_of(piece)
                 ? implicit_end_view(&implicit, view_of(piece))
                 : fail(RIGEL_EINVAL, "%s is no piece; name any piece of the view to end",
                        handle_label(piece).chars);
    lock_drop(&graph.lock);
    dispatch(implicit.ready);
    return status;
}

rigel_status rigel_unpartition_at(rigel_handle piece, const char *file, int line) {
    ENTER_CALL;
    return entry_return(unpartition(piece, (struct site){file, line}), "rigel_unpartition", file,
                        line);
}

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
        lock_drop(&graph.lock);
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
        lock_drop(&graph.lock);
    }
    return entry_return(status, "rigel_set_tolerance", file, line);
}

static rigel_status give_reduction(struct handle *handle, struct reduction reduction,
                                   rigel_type type) {
    struct privates *privates = privates_open(handle);
    if (!privates)
        return handle_custom(handle) ? RIGEL_EINVAL : RIGEL_ENOMEM;
    if (atomic_load(&privates->is_unloaded))
        return fail(RIGEL_EINVAL,
                    "%s had a reduction from a library that was unloaded; register the data again",
                    handle_label(handle).chars);
    if (privates->reduction.combine &&
        memcmp(&privates->reduction, &reduction, sizeof reduction) != 0)
        return fail(RIGEL_EINVAL, "%s has another reduction already", handle_label(handle).chars);
    rigel_status status = type ? set_type(handle, type) : RIGEL_OK;
    if (!status && !privates->reduction.combine)
        privates->reduction = reduction;
    return status;
}

static rigel_status set_reduction(rigel_handle value, struct reduction reduction, rigel_type type) {
    struct handle *handle;
    rigel_status status = entry_lock_handle(value, true, &handle);
    if (status)
        return status;
    status = give_reduction(handle, reduction, type);
    lock_drop(&graph.lock);
    return status;
}

rigel_status rigel_set_reduction_at(rigel_handle handle, rigel_operation operation, rigel_type type,
                                    const char *file, int line) {
    ENTER_CALL;
    bool is_known = operation >= RIGEL_SUM && operation <= RIGEL_MAX && type != RIGEL_UNTYPED;
    rigel_status status =
        is_known
            ? set_reduction(handle, reduction_of(operation, type), type)
            : fail(RIGEL_EINVAL, "it takes RIGEL_SUM, RIGEL_MIN or RIGEL_MAX, and then a type");
    return entry_return(status, "rigel_set_reduction", file, line);
}

rigel_status rigel_set_custom_reduction_at(rigel_handle handle, rigel_identity *identity,
                                           rigel_combine *combine, void *arg, const char *file,
                                           int line) {
    ENTER_CALL;
    loader_watch((uintptr_t)identity);
    loader_watch((uintptr_t)combine);
    rigel_status status =
        identity && combine
            ? set_reduction(handle, (struct reduction){identity, combine, arg}, RIGEL_UNTYPED)
            : fail(RIGEL_EINVAL, "one of the functions is NULL");
    return entry_return(status, "rigel_set_custom_reduction", file, line);
}
