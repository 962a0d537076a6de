#include "graph/rights.h"

#include "base/status.h"

uint64_t rights_clock(void) {
    static uint64_t now;
    return ++now;
}

bool rights_are_in_use(const struct handle *handle) {
    return spans_set_of(handle) >= SPANS_READ;
}

/* A whole stays listed, so that a new handle over its memory finds it. */
void rights_retire(struct handle *handle) {
    if (view_of(handle))
        spans_remove(handle);
    else
        spans_move(handle, SPANS_DORMANT);
    struct rights *rights = rights_of(handle);
    rights->may_read = rights->may_write = false;
    rights->followed_at = 0;
}

rigel_status rights_enlist(struct handle *handle, enum span_set set) {
    if (!handle_features(handle))
        return RIGEL_ENOMEM;
    if (view_of(handle) && !rights_are_in_use(handle) && !spans_add(handle, set))
        return fail(RIGEL_ENOMEM, "out of memory to track the handles that overlap");
    spans_move(handle, MAX(set, spans_set_of(handle)));
    if (set == SPANS_WRITTEN)
        rights_of(handle)->written_at = rights_clock();
    return RIGEL_OK;
}

static void retire_pieces(const struct handle *whole) {
    for (const struct view *view = first_view(whole); view; view = view->next) {
        rights_retire_stale(view, true);
        for (size_t i = 0; i < view->count; i++)
            retire_pieces(view->pieces[i]);
    }
}

static rigel_status begin_family(struct handle *handle, bool has_located_pieces) {
    rigel_status status = RIGEL_OK;
    bool is_stale = false;
    for (const struct view *view = has_located_pieces ? first_view(handle) : NULL; view;
         view = view->next) {
        is_stale = is_stale || view->state == VIEW_WRITABLE;
        for (size_t i = 0; !status && view->state != VIEW_CLOSED && i < view->count; i++)
            status = begin_family(view->pieces[i], true);
    }
    if (!status && !(status = rights_enlist(handle, SPANS_WRITTEN)))
        rights_of(handle)->may_read = rights_of(handle)->may_write = !is_stale;
    return status;
}

rigel_status rights_begin(struct handle *root) {
    rigel_status status = begin_family(root, spans_can_locate_pieces(root));
    if (status)
        retire_pieces(root);
    else
        root->order.needs_admission = true;
    return status;
}

/* ---- Changes of view ------------------------------------------------------------------------- */

static bool passes_to_pieces(const struct view *view) {
    return rights_are_in_use(view->whole) && spans_can_locate_pieces(handle_root(view->whole));
}

rigel_status rights_pass_on(const struct view *view, bool closes) {
    if (!rights_apply(handle_root(view->whole)) || (!closes && !passes_to_pieces(view)))
        return RIGEL_OK;
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < view->count; i++) {
        struct handle *stale = closes ? view->pieces[i] : view->whole;
        struct handle *above = view->is_halo ? view_of(view->whole)->whole : view->whole;
        if (rights_are_in_use(stale))
            status = rights_enlist(closes ? above : view->pieces[i], spans_set_of(stale));
    }
    return status;
}

void rights_retire_stale(const struct view *view, bool closes) {
    if (closes) {
        for (size_t i = 0; i < view->count; i++)
            if (rights_are_in_use(view->pieces[i]))
                rights_retire(view->pieces[i]);
    } else if (passes_to_pieces(view) && view->leaves_gaps) { /* the whole stays for the gaps */
        *rights_of(view->whole) = (struct rights){.written_at = rights_of(view->whole)->written_at};
    } else if (passes_to_pieces(view)) {
        rights_retire(view->whole);
    }
}
