#include "graph/implicit.h"

#include "graph/reduction.h"
#include "graph/rights.h"

/* ---- Opaque views ---------------------------------------------------------------------------- */

static uint8_t read_if_filled(const struct handle *handle) {
    return handle->order.contents != CONTENTS_NONE ? RIGEL_READ : 0;
}

/* The next opaque view of the handle's base that shares cells with it, from NULL to NULL. */
static struct view *next_opaque_over(const struct handle *handle, const struct view *view) {
    const struct features *of_base = handle_base(handle)->features;
    struct view *next = view ? view->next_opaque : of_base ? of_base->opaque_views : NULL;
    while (next && !pieces_overlap(handle, next->whole))
        next = next->next_opaque;
    return next;
}

#define EACH_OPAQUE_VIEW(each, handle) \
    for (struct view * (each) = NULL; ((each) = next_opaque_over(handle, each));)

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
    [MOVE_CLOSE] = {0, RANK_SHARED, RIGEL_WRITE, RANK_EXCLUSIVE, SWITCH_CLOSES, VIEW_CLOSED},
};

static struct operand operand_for(struct handle *handle, uint8_t mode, uint8_t rank) {
    return (struct operand){handle, mode == RIGEL_READ ? read_if_filled(handle) : mode, rank, 0, 0};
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
    if (above_stale(handle_base(handle)))
        return handle_contents(above_stale(handle_base(handle)));
    struct family *family = family_of(handle);
    if (!relatives_allow(handle, false) && family_enter_contents(family, 0))
        return CONTENTS_FULL;
    /* The pieces of a writable view know better than the family what its whole has. */
    struct box box = handle_box(handle);
    size_t in_views = 0, outdated = 0;
    bool has_views = false;
    EACH_OPAQUE_VIEW (view, handle) {
        if (view->state != VIEW_WRITABLE)
            continue;
        struct box whole = handle_box(view->whole), common = box_common(whole, &box);
        if (box_covers(&whole, &box))
            return contents_of_pieces(view);
        has_views = true;
        in_views += contents_of_pieces(view) * box_volume(&common);
        outdated += family_filling(family, &common);
    }
    if (has_views)
        return contents_of_filling(family_filling(family, &box) - outdated + in_views, &box);
    return family ? family_contents(handle) : sharing_contents(handle);
}

/* ---- Moves ----------------------------------------------------------------------------------- */

/* Inserts what must precede the node of a move. */
static rigel_status prepare_move(struct implicit_tasks *implicit, struct view *view,
                                 enum move move) {
    rigel_status status = RIGEL_OK;
    if (view->is_opaque && moves[move].whole_mode)
        status = relatives_order(implicit, view->whole, moves[move].whole_mode == RIGEL_WRITE);
    if (!status && view->is_opaque)
        status = sharing_end(implicit, view->whole);
    for (size_t i = 0; !status && i < view->count; i++) {
        struct handle *piece = view->pieces[i];
        if (view->is_opaque && moves[move].piece_mode)
            status = relatives_order(implicit, piece, moves[move].piece_mode == RIGEL_WRITE);
        if (!status && !(status = sharing_end(implicit, piece)) && move == MOVE_CLOSE)
            status = reduction_end_lanes(implicit, piece);
    }
    return status;
}

/* A view of boxes is only ever closed, which waits for its pieces and leaves their cells alone. */
static rigel_status make_move(struct implicit_tasks *implicit, struct view *view, enum move move,
                              bool destroys) {
    struct handle *whole = view->whole;
    rigel_status status = prepare_move(implicit, view, move);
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
    for (size_t i = 0; i < view->count; i++) {
        node->operands[1 + i] = operand_for(
            view->pieces[i], view->is_opaque ? moves[move].piece_mode : 0, moves[move].piece_rank);
        if (!view->is_opaque)
            relatives_note_join(view->pieces[i], node);
    }
    /* Nothing waits for a piece of a closed view. So a node that ends a view of such a piece also
     * shares the wholes above it, which keeps those from being destroyed first. */
    for (struct handle *above = whole; (above = above_stale(above));)
        node->operands[--count] = operand_for(above, 0, RANK_SHARED);
    if (move == MOVE_GATHER)
        whole->order.contents = contents_of_pieces(view);
    for (size_t i = 0; move == MOVE_OPEN && i < view->count; i++)
        view->pieces[i]->order.contents = whole->order.contents;
    view->state = moves[move].leaves;
    /* Pieces that end alone stay listed until then, since their whole's order does not follow them.
     */
    if (leaves_side_stale && (view->is_opaque || !destroys))
        rights_retire_stale(view, move == MOVE_CLOSE);
    implicit_insert(implicit, node);
    return RIGEL_OK;
}

/* Makes the handle's cells current, by gathering the writable views over them, innermost first. */
static rigel_status gather_views(struct implicit_tasks *implicit, struct handle *handle) {
    rigel_status status = RIGEL_OK;
    EACH_OPAQUE_VIEW (view, handle) {
        for (size_t i = 0; !status && view->state == VIEW_WRITABLE && i < view->count; i++)
            status = gather_views(implicit, view->pieces[i]);
        if (!status && view->state == VIEW_WRITABLE)
            status = make_move(implicit, view, MOVE_GATHER, false);
    }
    return status;
}

/* Closes a view that has been gathered, after the views of its pieces. */
static rigel_status close_view(struct implicit_tasks *implicit, struct view *view, bool destroys) {
    if (view->state == VIEW_CLOSED && !destroys)
        return RIGEL_OK;
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; i < view->count; i++)
        for (struct view *inner = first_view(view->pieces[i]); !status && inner;
             inner = inner->next)
            status = close_view(implicit, inner, false);
    return status ? status : make_move(implicit, view, MOVE_CLOSE, destroys);
}

static rigel_status close_opaque_views(struct implicit_tasks *implicit, struct handle *handle,
                                       const struct view *except) {
    rigel_status status = RIGEL_OK;
    EACH_OPAQUE_VIEW (view, handle)
        if (!status && view != except)
            status = close_view(implicit, view, false);
    return status;
}

/* Opens the views on the way from the root down to the handle. */
static rigel_status open_path(struct implicit_tasks *implicit, struct handle *handle,
                              bool to_write) {
    struct view *view = view_of(handle);
    if (view && !view->is_opaque) {
        rigel_status status = open_path(implicit, view->whole, to_write);
        view->state = status ? view->state : VIEW_READABLE;
        return status;
    }
    if (!view || view->state == VIEW_WRITABLE || (view->state == VIEW_READABLE && !to_write))
        return RIGEL_OK;
    rigel_status status = open_path(implicit, view->whole, to_write);
    if (!status && view->state == VIEW_CLOSED && !(status = gather_views(implicit, view->whole)))
        status = make_move(implicit, view, MOVE_OPEN, false);
    if (!status && to_write && !(status = close_opaque_views(implicit, view->whole, view)))
        status = make_move(implicit, view, MOVE_UPGRADE, false);
    return status;
}

/* ---- Accesses -------------------------------------------------------------------------------- */

/* Opaque pieces are gathered even before a pure write, since that may yet be refused or withdrawn.
 */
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
        status = close_opaque_views(implicit, handle, NULL);
    if (!status)
        status = relatives_order(implicit, handle, writes);
    enum sharers sharers = mode == RIGEL_REDUCTION         ? SHARED_BY_REDUCERS
                           : mode == RIGEL_COMMUTING_WRITE ? SHARED_BY_COMMUTERS
                                                           : SHARED_BY_READERS;
    return status ? status : sharing_change(implicit, handle, sharers);
}

rigel_status implicit_for_end(struct implicit_tasks *implicit, struct handle *handle) {
    rigel_status status = implicit_for_access(implicit, handle, RIGEL_WRITE);
    for (struct view *view = first_view(handle); !status && view; view = view->next)
        status = close_view(implicit, view, false);
    return status;
}

static void mark_closing(struct view *view) {
    for (size_t i = 0; i < view->count; i++) {
        view->pieces[i]->order.closing = true;
        for (struct view *inner = first_view(view->pieces[i]); inner; inner = inner->next)
            mark_closing(inner);
    }
}

/* Gathers the opaque views within a view that is to end. */
static rigel_status gather_within(struct implicit_tasks *implicit, struct view *view) {
    if (view->is_opaque)
        return view->state == VIEW_WRITABLE ? gather_views(implicit, view->whole) : RIGEL_OK;
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; i < view->count; i++)
        for (struct view *inner = first_view(view->pieces[i]); !status && inner;
             inner = inner->next)
            status = gather_within(implicit, inner);
    return status;
}

rigel_status implicit_end_view(struct implicit_tasks *implicit, struct view *view) {
    rigel_status status = gather_within(implicit, view);
    if (!status && family_of(view->whole))
        status = family_enter_contents(family_of(view->whole), 0);
    if (status || (status = close_view(implicit, view, true)))
        return status;
    mark_closing(view); /* the node cannot destroy it before the lock is dropped */
    view_unlink(view);
    return RIGEL_OK;
}

/* ---- Looking ahead --------------------------------------------------------------------------- */

/* Tests the handle, its relatives, and the opaque pieces that the access would gather or close,
 * other than those of `except`. */
static bool meets_within(const struct handle *handle, const struct view *except, unsigned mode,
                         obstacle_test *test, void *context) {
    if (sharing_meets_obstacle(handle, mode, test, context) ||
        relatives_meet_obstacle(handle, mode, test, context))
        return true;
    enum view_state least = mode & RIGEL_WRITE ? VIEW_READABLE : VIEW_WRITABLE;
    EACH_OPAQUE_VIEW (view, handle)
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
    for (const struct view *view = view_of(handle_base(handle)); view && view->state < enough;
         view = view_of(handle_base(view->whole)))
        if (meets_within(view->whole, view, mode, test, context))
            return true;
    return meets_within(handle, NULL, mode, test, context);
}
