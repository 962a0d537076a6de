/* The state behind overlap.h: what each handle that overlaps others may do without a node, and in
 * which set of spans the others find it.
 *
 * Pieces have rights of their own, so that only the bytes of an access count. When a view changes,
 * the side that goes stale hands its place in the sets to the side that takes over.
 *
 * All of this needs the graph lock. */
#ifndef RIGEL_GRAPH_RIGHTS_H
#define RIGEL_GRAPH_RIGHTS_H

#include "data/spans.h"
#include "data/view.h"

/* Whether a root handle overlaps others, or once did, so that accesses to it need rights. */
static inline bool rights_apply(const struct handle *root) {
    return root->order.needs_admission && spans_set_of(root) != SPANS_ALONE;
}

/* These are for a handle that has features. */
static inline struct rights *rights_of(const struct handle *handle) {
    return &handle->features->rights;
}
bool rights_are_in_use(const struct handle *handle); /* in SPANS_READ or SPANS_WRITTEN */
/* Takes away the handle's rights, and takes it out of those two sets. */
void rights_retire(struct handle *handle);

/* Puts the handle into that set, unless it is in one that comes later in enum span_set. */
rigel_status rights_enlist(struct handle *handle, enum span_set set);
/* Starts to track a handle that has just got its first overlap, and its open pieces. Their past
 * accesses are unknown, so all of them count as written. */
rigel_status rights_begin(struct handle *root);

/* A number that is larger with each call. */
uint64_t rights_clock(void);

/* For a view that becomes writable, or `closes`. rights_pass_on puts the side that takes over
 * into the sets; it can fail and does no harm, so it comes before the change. rights_retire_stale
 * takes the other side out afterwards. */
rigel_status rights_pass_on(const struct view *view, bool closes);
void rights_retire_stale(const struct view *view, bool closes);

#endif
