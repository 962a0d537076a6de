/* The public calls that partition a handle, or give a piece a halo. Any thread may make them. They
 * work under the graph lock, and refuse a handle that is being unregistered. */
#include "api/entry.h"

#include "api/children.h"
#include "api/submit.h"
#include "base/loader.h"
#include "base/sized.h"
#include "sched/dispatch.h"

/* Links a view that was made with that status, and tells the program its pieces. */
static rigel_status add_view(struct view *view, rigel_status status, rigel_handle *pieces) {
    if (status)
        return status;
    if (!view->is_opaque && (status = family_open(handle_base(view->whole)))) {
        view_free(view);
        return status;
    }
    view_link(view);
    /* A body may cut a piece whose end is submitted already. The new pieces end with that one, and
     * a second end would come after they are freed. Whether a root ends is looked up each time. */
    bool ends_with_whole = view_of(view->whole) && view->whole->order.closing;
    for (size_t i = 0; i < view->count; i++) {
        view->pieces[i]->order.closing = ends_with_whole;
        pieces[i] = handle_value(view->pieces[i]);
    }
    return RIGEL_OK;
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
    status = add_view(view, status, pieces);
    graph_unlock();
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
        status = add_view(view, status, pieces);
        graph_unlock();
    }
    return entry_return(status, "rigel_partition_parts", file, line);
}

rigel_status rigel_halo_at(rigel_handle *halo, rigel_handle value, size_t x, size_t y, size_t z,
                           const char *file, int line) {
    ENTER_CALL;
    struct handle *piece = NULL;
    rigel_status status = halo ? entry_lock_handle(value, true, &piece)
                               : fail(RIGEL_EINVAL, "the place for the halo is NULL");
    if (!status) {
        struct view *view = NULL;
        status = view_of_halo(piece, (size_t[]){x, y, z},
                              entry_keep_site((struct site){file, line}), &view);
        status = add_view(view, status, halo);
        graph_unlock();
    }
    return entry_return(status, "rigel_halo", file, line);
}

static rigel_status unpartition(rigel_handle value, struct site site) {
    rigel_status status = entry_check_not_recording();
    struct handle *piece;
    if (status || (status = entry_lock_handle(value, true, &piece)))
        return status;
    struct implicit_tasks implicit = implicit_begin(site);
    if (!view_of(piece))
        status = fail(RIGEL_EINVAL, "%s is no piece; name any piece of the view to end",
                      handle_label(piece).chars);
    else if (!children_defer_end(
                 (struct deferred_end){.handle = value, .ends_view = true, .site = site},
                 &implicit.ready, &status) &&
             !piece->order.closing && !handle_root(piece)->order.closing)
        status = implicit_end_view(&implicit, view_of(piece));
    graph_unlock();
    dispatch(implicit.ready);
    return status;
}

rigel_status rigel_unpartition_at(rigel_handle piece, const char *file, int line) {
    ENTER_CALL;
    return entry_return(unpartition(piece, (struct site){file, line}), "rigel_unpartition", file,
                        line);
}

static rigel_status fill_gaps(rigel_handle value, struct site site) {
    rigel_status status = entry_check_not_recording();
    struct handle *handle;
    if (status || (status = entry_lock_handle(value, true, &handle)))
        return status;
    bool has_gaps = handle_contents(handle) == CONTENTS_PARTIAL;
    graph_unlock();
    return has_gaps ? submit_internal(TASK_FILL, (rigel_access)RIGEL_W(value), NULL,
                                      "rigel_fill_gaps", site)
                    : RIGEL_OK;
}

rigel_status rigel_fill_gaps_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    return entry_return(fill_gaps(handle, (struct site){file, line}), "rigel_fill_gaps", file,
                        line);
}
