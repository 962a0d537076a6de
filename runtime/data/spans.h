/* An index of the program's registered memory, which finds the handles that share a byte with a
 * given one. Managed layouts, aliases and memory that Rigel allocates are not listed, and pieces
 * only while graph/rights.h needs them. All of this needs the graph lock. A frame's shadows have an
 * index of their own, for which the lock of a shard is enough. */
#ifndef RIGEL_DATA_SPANS_H
#define RIGEL_DATA_SPANS_H

#include "data/handle.h"

/* Each listed handle is in one set, so that a search passes over those that cannot matter to it.
 * graph/overlap.c moves handles between them. */
enum span_set {
    SPANS_ALONE,   /* has never shared a byte with another handle */
    SPANS_DORMANT, /* overlaps others, but they need not follow any of its accesses */
    SPANS_READ,    /* a write through another handle must follow its accesses */
    SPANS_WRITTEN, /* so must a read */
    SPAN_SETS
};

/* Whether the pieces of a whole lie in the program's memory, and so can be listed. */
bool spans_can_locate_pieces(const struct handle *root);

/* Lists a handle, if it has memory of the program's. False if memory runs out. */
bool spans_add(struct handle *handle, enum span_set set);
/* After this, spans_add needs no memory for a handle with a plain shape. */
bool spans_reserve(const struct handle *handle);
/* spans_remove for a shadow whose whole index is thrown away. */
void spans_forget(const struct handle *handle);
/* Does nothing if the handle is not listed. */
void spans_remove(const struct handle *handle);
void spans_move(const struct handle *handle, enum span_set set);
enum span_set spans_set_of(const struct handle *handle); /* SPANS_ALONE if it is not listed */
void spans_close(void);

/* Calls `visit` for the other handles of the set that share a byte with `handle`, and returns false
 * as soon as `visit` does. A handle with a custom layout may be visited twice, and `visit` must not
 * move any handle. If `visit` is NULL, returns whether there is no such handle. */
bool spans_visit(const struct handle *handle, enum span_set set,
                 bool (*visit)(struct handle *other, void *context), void *context);

/* These take any handles that could be listed. handles_share_memory is exact; handle_covers may say
 * no when `outer` does cover `inner`. */
bool handles_share_memory(const struct handle *one, const struct handle *two);
bool handle_covers(const struct handle *outer, const struct handle *inner);

#endif
