#include "graph/sharing.h"

#include "data/view.h"
#include "graph/reduction.h"

/* reduction_add says when a round of reducers begins. */
rigel_status sharing_change(struct implicit_tasks *implicit, struct handle *handle,
                            enum sharers wanted) {
    struct ordering *order = &handle->order;
    if (order->sharers == wanted ||
        (order->sharers == SHARED_BY_READERS && wanted == SHARED_BY_REDUCERS))
        return RIGEL_OK;
    if (order->sharers == SHARED_BY_REDUCERS && reduction_merge(implicit, handle))
        return RIGEL_ENOMEM;
    if (order->reader_count &&
        (order->sharers == SHARED_BY_COMMUTERS || wanted == SHARED_BY_COMMUTERS)) {
        struct task *node = implicit_begin_join(implicit, handle, 0);
        if (!node)
            return RIGEL_ENOMEM;
        implicit_insert(implicit, node);
    }
    order->sharers = (unsigned char)(wanted == SHARED_BY_REDUCERS ? SHARED_BY_READERS : wanted);
    order->needs_implicit_tasks = order->sharers != SHARED_BY_READERS || view_of(handle) ||
                                  first_view(handle) ||
                                  (handle->features && handle->features->family);
    return RIGEL_OK;
}

enum contents sharing_contents(const struct handle *handle) {
    return reduction_next_lane(handle, &(size_t){0}) ? CONTENTS_FULL : handle->order.contents;
}

bool sharing_meets_obstacle(const struct handle *handle, unsigned mode, obstacle_test *test,
                            void *context) {
    size_t index = 0;
    for (const struct handle *lane; (lane = reduction_next_lane(handle, &index));)
        if (test(lane, RIGEL_WRITE, context))
            return true;
    return test(handle, handle->order.sharers == SHARED_BY_READERS ? mode : RIGEL_WRITE, context);
}
