#include "api/settle.h"

#include "checks/unheld.h"
#include "graph/overlap.h"

/* A merge would wait for a read hold that came before the reductions. */
static bool is_behind_a_hold(const struct handle *handle) {
    return handle->order.sharers == SHARED_BY_REDUCERS && !order_is_clear(handle, RIGEL_WRITE);
}

static rigel_status settle(struct implicit_tasks *implicit, struct handle *handle) {
    struct handle *root = handle_root(handle);
    if (handle->order.closing || root->order.closing || root->owns_host)
        return RIGEL_OK;
    if (unheld_needs_only_copy(handle))
        return overlap_bring_home(implicit, root, true);
    return handle->order.sharers == SHARED_BY_REDUCERS ? implicit_end_sharing(implicit, handle)
                                                       : RIGEL_OK;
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
