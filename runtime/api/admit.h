/* Decides whether a request's accesses may enter the graph, and inserts the implicit tasks that
 * must precede them. Most accesses need only a place in their handle's order. The others are those
 * to a piece or a whole, those in a mode for tasks alone, and those to a handle that overlaps
 * another or is watched by the `holds` check. All of this needs the graph lock. */
#ifndef RIGEL_API_ADMIT_H
#define RIGEL_API_ADMIT_H

#include "graph/implicit.h"

/* For the fast path: whether the access is surely valid, and needs only its place in the order. */
static inline bool admit_is_needless(const struct handle *handle, unsigned mode) {
    const struct ordering *order = &handle->order;
    return access_is_basic(mode) &&
           !(order->closing || order->needs_implicit_tasks || order->needs_admission) &&
           (order->contents == CONTENTS_FULL || !(mode & RIGEL_READ));
}

/* Runs the checks of rigel_set_access_check on the handle, and on each whole above it. */
rigel_status admit_ask_front_ends(const struct handle *handle, rigel_use use,
                                  const rigel_access *access);

/* Admits the request, and then prepares its node; NULL and a status if either fails. The implicit
 * tasks that are ready go into `*ready`, for the caller to dispatch once it has dropped the lock,
 * whatever the status. Needs `graph.credit`. */
struct task *admit_and_prepare(const struct request *request, struct task **ready,
                               rigel_status *status);

#endif
