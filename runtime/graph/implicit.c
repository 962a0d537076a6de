#include "graph/implicit.h"

#include "graph/reduction.h"
#include "graph/rights.h"

/* ---- Inserting nodes ------------------------------------------------------------------------- */

static uint8_t read_if_filled(const struct handle *handle) {
    return handle->order.contents != CONTENTS_NONE ? RIGEL_READ : 0;
}

/* Reducers are merged before any other access, and reduction_add says when a round begins. Readers
 * and commuting writers need an exclusive node between them. */
static rigel_status change_sharers(struct implicit_tasks *implicit, struct handle *handle,
                                   enum sharers wanted) {
    struct ordering *order = &handle->order;
    if (order->sharers == wanted ||
        (order->sharers == SHARED_BY_READERS && wanted == SHARED_BY_REDUCERS))
        return RIGEL_OK;
    if (order->sharers == SHARED_BY_REDUCERS && reduction_merge(implicit, handle))
        return RIGEL_ENOMEM;
    if (order->reader_count &&
        (order->sharers == SHARED_BY_COMMUTERS || wanted == SHARED_BY_COMMUTERS)) {
        struct task *node = implicit_begin_switch(implicit, 1, 0, (struct switch_plan){0});
        if (!node)
            return RIGEL_ENOMEM;
        node->operands[0] = (struct operand){handle, 0, RANK_EXCLUSIVE, 0};
        implicit_insert(implicit, node);
    }
    order->sharers = (unsigned char)(wanted == SHARED_BY_REDUCERS ? SHARED_BY_READERS : wanted);
    order->needs_implicit_tasks =
        order->sharers != SHARED_BY_READERS || view_of(handle) || first_view(handle);
    return RIGEL_OK;
}

rigel_status implicit_end_sharing(struct implicit_tasks *implicit, struct handle *handle) {
    return change_sharers(implicit, handle, SHARED_BY_READERS);
}

/* ---- Switching views ------------------------------------------------------------------------- */

enum move {
    MOVE_OPEN,    /* closed to readable */
    MOVE_UPGRADE, /* readable to writable */
    MOVE_GATHER,  /* writable to readable */
    MOVE_CLOSE    /* to closed, dropping what the pieces hold */
};

/* How each move accesses the whole and the pieces, and the state that it leaves the view in. A side
 * whose rank is shared does not wait for that side's readers, because holding one piece must not
 * block its siblings. */
static const struct {
    uint8_t whole_mode, whole_rank, piece_mode, piece_rank;
    unsigned char plan;
    enum view_state leaves;
} moves[] = {
    [MOVE_OPEN] = {RIGEL_READ, RANK_SHARED, RIGEL_WRITE, RANK_EXCLUSIVE, SWITCH_OPENS,
                   VIEW_READABLE},
    [MOVE_UPGRADE] = {RIGEL_WRITE, RANK_EXCLUSIVE, 0, RANK_SHARED, SWITCH_ORDERS, VIEW_WRITABLE},
    [MOVE_GATHER] = {RIGEL_WRITE, RANK_EXCLUSIVE, RIGEL_READ, RANK_SHARED, SWITCH_GATHERS,
                     VIEW_READABLE},
    [MOVE_CLOSE] = {0, RANK_SHARED, RIGEL_WRITE, RANK_EXCLUSIVE, SWITCH_ORDERS, VIEW_CLOSED},
};

static struct operand operand_for(struct handle *handle, uint8_t mode, uint8_t rank) {
    return (struct operand){handle, mode == RIGEL_READ ? read_if_filled(handle) : mode, rank, 0};
}

/* The whole of a piece whose view is closed; NULL for any other handle. */
static struct handle *above_stale(const struct handle *piece) {
    return view_of(piece) && view_of(piece)->state == VIEW_CLOSED ? view_of(piece)->whole : NULL;
}

/* What the whole of a writable view has, once its pieces are gathered. */
static enum contents contents_of_pieces(const struct view *view) {
    bool has_some = view->leaves_gaps && view->whole->order.contents != CONTENTS_NONE,
         has_all = true;
    for (size_t i = 0; i < view->count; i++) {
        if (shape_bytes(&view->pieces[i]->host) == 0)
            continue;
        enum contents contents = handle_contents(view->pieces[i]);
        has_some = has_some || contents != CONTENTS_NONE;
        has_all = has_all && contents == CONTENTS_FULL;
    }
    return has_all ? CONTENTS_FULL : has_some ? CONTENTS_PARTIAL : CONTENTS_NONE;
}

enum contents handle_contents(const struct handle *handle) {
    if (view_of(handle) && shape_bytes(&handle->host) == 0)
        return CONTENTS_FULL; /* it has nothing to lack */
    if (above_stale(handle))
        return handle_contents(above_stale(handle));
    for (const struct view *view = first_view(handle); view; view = view->next)
        if (view->state == VIEW_WRITABLE)
            return contents_of_pieces(view);
    return reduction_next_lane(handle, &(size_t){0}) ? CONTENTS_FULL : handle->order.contents;
}

static rigel_status make_move(struct implicit_tasks *implicit, struct view *view, enum move move,
                              bool destroys) {
    struct handle *whole = view->whole;
    rigel_status status = change_sharers(implicit, whole, SHARED_BY_READERS);
    for (size_t i = 0; !status && i < view->count; i++)
        status = change_sharers(implicit, view->pieces[i], SHARED_BY_READERS);
    for (size_t i = 0; !status && move == MOVE_CLOSE && i < view->count; i++)
        status = reduction_end_lanes(implicit, view->pieces[i]);
    bool leaves_side_stale = move == MOVE_UPGRADE || move == MOVE_CLOSE;
    if (!status && leaves_side_stale)
        status = rights_pass_on(view, move == MOVE_CLOSE);
    struct switch_plan plan = {.kind = destroys ? SWITCH_DESTROYS : moves[move].plan, .view = view};
    size_t count = 1 + view->count;
    for (struct handle *above = whole; (above = above_stale(above));)
        count++;
    struct task *node = status ? NULL : implicit_begin_switch(implicit, count, 0, plan);
    if (!node)
        return RIGEL_ENOMEM;
    node->operands[0] = operand_for(whole, moves[move].whole_mode, moves[move].whole_rank);
    for (size_t i = 0; i < view->count; i++)
        node->operands[1 + i] =
            operand_for(view->pieces[i], moves[move].piece_mode, moves[move].piece_rank);
    /* Nothing waits for a stale piece. So a node that ends a view of such a piece also shares the
     * wholes above it, which keeps those from being destroyed first. */
    for (struct handle *above = whole; (above = above_stale(above));)
        node->operands[--count] = operand_for(above, 0, RANK_SHARED);
    if (move == MOVE_GATHER)
        whole->order.contents = contents_of_pieces(view);
    for (size_t i = 0; move == MOVE_OPEN && i < view->count; i++)
        view->pieces[i]->order.contents = whole->order.contents;
    view->state = moves[move].leaves;
    if (leaves_side_stale)
        rights_retire_stale(view, move == MOVE_CLOSE);
    implicit_insert(implicit, node);
    return RIGEL_OK;
}

/* Makes the handle itself current, by gathering its writable view, innermost pieces first. */
static rigel_status gather_views(struct implicit_tasks *implicit, struct handle *handle) {
    rigel_status status = RIGEL_OK;
    for (struct view *view = first_view(handle); !status && view; view = view->next) {
        for (size_t i = 0; !status && view->state == VIEW_WRITABLE && i < view->count; i++)
            status = gather_views(implicit, view->pieces[i]);
        if (!status && view->state == VIEW_WRITABLE)
            status = make_move(implicit, view, MOVE_GATHER, false);
    }
    return status;
}

static rigel_status close_views(struct implicit_tasks *implicit, struct handle *handle,
                                const struct view *except) {
    rigel_status status = RIGEL_OK;
    for (struct view *view = first_view(handle); !status && view; view = view->next) {
        if (view == except || view->state == VIEW_CLOSED)
            continue;
        for (size_t i = 0; !status && i < view->count; i++)
            status = close_views(implicit, view->pieces[i], NULL);
        if (!status)
            status = make_move(implicit, view, MOVE_CLOSE, false);
    }
    return status;
}

/* Opens the views on the way from the root down to the handle. */
static rigel_status open_path(struct implicit_tasks *implicit, struct handle *handle,
                              bool to_write) {
    struct view *view = view_of(handle);
    if (!view || view->state == VIEW_WRITABLE || (view->state == VIEW_READABLE && !to_write))
        return RIGEL_OK;
    rigel_status status = open_path(implicit, view->whole, to_write);
    if (!status && view->state == VIEW_CLOSED && !(status = gather_views(implicit, view->whole)))
        status = make_move(implicit, view, MOVE_OPEN, false);
    if (!status && to_write && !(status = close_views(implicit, view->whole, view)))
        status = make_move(implicit, view, MOVE_UPGRADE, false);
    return status;
}

/* The pieces are gathered even before a pure write, since that may yet be refused or withdrawn. */
rigel_status implicit_for_access(struct implicit_tasks *implicit, struct handle *handle,
                                 unsigned mode) {
    if (access_bypasses(handle, mode))
        return RIGEL_OK;
    /* A change of view between a loose read and a loose write would put them in order. */
    if (mode & (RIGEL_LOOSE | RIGEL_BYPASS))
        mode = RIGEL_COMMUTING_WRITE;
    bool writes = access_writes(mode);
    rigel_status status = open_path(implicit, handle, writes);
    if (!status)
        status = gather_views(implicit, handle);
    if (!status && writes)
        status = close_views(implicit, handle, NULL);
    enum sharers sharers = mode == RIGEL_REDUCTION         ? SHARED_BY_REDUCERS
                           : mode == RIGEL_COMMUTING_WRITE ? SHARED_BY_COMMUTERS
                                                           : SHARED_BY_READERS;
    return status ? status : change_sharers(implicit, handle, sharers);
}

rigel_status implicit_for_end(struct implicit_tasks *implicit, struct handle *handle) {
    return implicit_for_access(implicit, handle, RIGEL_WRITE);
}

static void mark_closing(struct view *view) {
    for (size_t i = 0; i < view->count; i++) {
        view->pieces[i]->order.closing = true;
        for (struct view *inner = first_view(view->pieces[i]); inner; inner = inner->next)
            mark_closing(inner);
    }
}

rigel_status implicit_end_view(struct implicit_tasks *implicit, struct view *view) {
    rigel_status status =
        view->state == VIEW_WRITABLE ? gather_views(implicit, view->whole) : RIGEL_OK;
    for (size_t i = 0; !status && i < view->count; i++)
        status = close_views(implicit, view->pieces[i], NULL);
    if (status || (status = make_move(implicit, view, MOVE_CLOSE, true)))
        return status;
    mark_closing(view); /* the node cannot destroy it before the lock is dropped */
    view_unlink(view);
    return RIGEL_OK;
}

/* ---- Looking ahead --------------------------------------------------------------------------- */

bool implicit_meets_obstacle_on(const struct handle *handle, unsigned mode, obstacle_test *test,
                                void *context) {
    size_t index = 0;
    for (const struct handle *lane; (lane = reduction_next_lane(handle, &index));)
        if (test(lane, RIGEL_WRITE, context))
            return true;
    return test(handle, handle->order.sharers == SHARED_BY_READERS ? mode : RIGEL_WRITE, context);
}

/* Tests the handle, and the pieces below it that the access would gather or close, other than those
 * of `except`. */
static bool meets_within(const struct handle *handle, const struct view *except, unsigned mode,
                         obstacle_test *test, void *context) {
    if (implicit_meets_obstacle_on(handle, mode, test, context))
        return true;
    enum view_state least = mode & RIGEL_WRITE ? VIEW_READABLE : VIEW_WRITABLE;
    for (const struct view *view = first_view(handle); view; view = view->next)
        for (size_t i = 0; view != except && view->state >= least && i < view->count; i++)
            if (meets_within(view->pieces[i], NULL, mode, test, context))
                return true;
    return false;
}

/* Visits the handles that implicit_for_access would insert nodes on; the two must stay in step. */
bool implicit_meets_obstacle(const struct handle *handle, unsigned mode, obstacle_test *test,
                             void *context) {
    assert_held(&graph.lock);
    enum view_state enough = mode & RIGEL_WRITE ? VIEW_WRITABLE : VIEW_READABLE;
    for (const struct view *view = view_of(handle); view && view->state < enough;
         view = view_of(view->whole))
        if (meets_within(view->whole, view, mode, test, context))
            return true;
    return meets_within(handle, NULL, mode, test, context);
}
