#include "api/settle.h"

#include "checks/unheld.h"
#include "graph/overlap.h"
#include "graph/reduction.h"

/* A merge would wait for a read hold that came before the reductions. */
static bool is_behind_a_hold(const struct handle *handle) {
    return handle->order.sharers == SHARED_BY_REDUCERS && !order_is_clear(handle, RIGEL_WRITE);
}

/* Merges the partial results, and starts the copy of the result into the program's buffer. */
static rigel_status bring_result_home(struct implicit_tasks *implicit, struct handle *handle) {
    rigel_status status =
        handle->order.sharers == SHARED_BY_REDUCERS ? sharing_end(implicit, handle) : RIGEL_OK;
    bool is_current = relatives_allow(handle, false) &&
                      (!view_of(handle) || view_of(handle)->state != VIEW_CLOSED);
    for (const struct view *view = first_view(handle); view; view = view->next)
        is_current = is_current && view->state != VIEW_WRITABLE;
    if (status || devices.count == 0 || !reduction_of(handle) || !is_current ||
        handle->order.contents != CONTENTS_FULL || handle->order.sharers != SHARED_BY_READERS ||
        handle->holds)
        return status;
    struct task *node = implicit_begin_switch(implicit, 1, 0, (struct switch_plan){0});
    if (!node)
        return RIGEL_ENOMEM;
    node->operands[0] = (struct operand){handle, RIGEL_READ, RANK_SHARED, 0, 0};
    implicit_insert(implicit, node);
    return RIGEL_OK;
}

static rigel_status settle(struct implicit_tasks *implicit, struct handle *handle) {
    struct handle *root = handle_root(handle);
    if (handle->order.closing || root->order.closing)
        return RIGEL_OK;
    /* Where a round ends shows in a floating-point sum, so it must not depend on the buffer. */
    if (root->owns_host)
        return handle->order.sharers == SHARED_BY_REDUCERS ? sharing_end(implicit, handle)
                                                           : RIGEL_OK;
    if (unheld_needs_only_copy(handle))
        return overlap_bring_home(implicit, root, true);
    return bring_result_home(implicit, handle);
}

rigel_status settle_handles(struct implicit_tasks *implicit) {
    assert_held(&graph.lock);
    rigel_status status = RIGEL_OK;
    for (struct list *item = graph.unsettled.next, *next; !status && item != &graph.unsettled;
         item = next) {
        next = item->next;
        struct features *features = CONTAINER_OF(item, struct features, unsettled);
        if (is_behind_a_hold(features->unsettled_handle) ||
            (status = settle(implicit, features->unsettled_handle)))
            continue;
        graph_note_settled(features);
    }
    return status;
}
