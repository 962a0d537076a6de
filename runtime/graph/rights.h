/* The books of overlap.h: what each handle that overlaps others may do without a node, and in which
 * set of spans the others find it.
 *
 * Pieces have books of their own, so that only the bytes of an access count. When a view changes,
 * the side that goes stale hands its place in the sets to the side that takes over.
 *
 * All of this needs the graph lock.
 */
#ifndef RIGEL_GRAPH_RIGHTS_H
#define RIGEL_GRAPH_RIGHTS_H

#include "data/spans.h"
#include "data/view.h"

static inline bool rights_apply(const struct handle *root) {
    return root->order.needs_admission && spans_set_of(root) != SPANS_ALONE;
}

/* These are for a handle that has features. */
static inline struct rights *rights_of(const struct handle *handle) {
    return &handle->features->rights;
}
bool rights_are_in_use(const struct handle *handle); /* it is in the set of readers or writers */
/* Takes its rights, and takes it out of those sets. */
void rights_retire(struct handle *handle);

/* Puts the handle into that set, unless it is in a later one. */
rigel_status rights_enlist(struct handle *handle, enum span_set set);
/* For a handle that was alone, and its open pieces: all of them count as written. */
rigel_status rights_begin(struct handle *root);

/* A number that is larger with each call. */
uint64_t rights_clock(void);

/* A view becomes writable, or closes. The first step can fail and does no harm, so it comes before
 * the change, and the second after it. */
rigel_status rights_enlist_heirs(const struct view *view, bool closes);
void rights_retire_stale(const struct view *view, bool closes);

#endif
