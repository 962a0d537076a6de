/* Ends a run of accesses that share their place in a handle's order: reducers by a merge, and
 * commuting writers or readers by a node that joins them. For the submitting thread, under the
 * graph lock. */
#ifndef RIGEL_GRAPH_SHARING_H
#define RIGEL_GRAPH_SHARING_H

#include "graph/insertion.h"

/* Inserts what must come between the handle's latest accesses and those of that kind. */
rigel_status sharing_change(struct implicit_tasks *implicit, struct handle *handle,
                            enum sharers wanted);

static inline rigel_status sharing_end(struct implicit_tasks *implicit, struct handle *handle) {
    return sharing_change(implicit, handle, SHARED_BY_READERS);
}

/* The handle's contents once its partial results are merged. */
enum contents sharing_contents(const struct handle *handle);

/* Is asked whether something on that handle would keep an access in that mode waiting. */
typedef bool obstacle_test(const struct handle *handle, unsigned mode, void *context);

/* Tests the handle and its partial results, but not its whole or its pieces. */
bool sharing_meets_obstacle(const struct handle *handle, unsigned mode, obstacle_test *test,
                            void *context);

#endif
