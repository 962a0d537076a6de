/* Which of the program's memory is registered, and by which handles.  Managed layouts,
 * aliases and memory that Rigel allocates are not listed, and pieces only while graph/rights.h
 * needs them. All of this needs the graph lock. */
#ifndef RIGEL_DATA_SPANS_H
#define RIGEL_DATA_SPANS_H

#include "data/handle.h"

/* Each listed handle is in one set, so that a search passes over those that cannot matter to it.
 * graph/overlap.c moves handles between them. */
enum span_set {
    SPANS_ALONE,   /* it has never shared a byte with another handle */
    SPANS_DORMANT, /* nothing that was done through it concerns the others */
    SPANS_READ,
    SPANS_WRITTEN,
    SPAN_SETS
};

/* Whether the pieces of a whole lie in the program's memory, and so can be listed. */
bool spans_can_locate_pieces(const struct handle *root);

/* Lists a handle, if it has memory of the program's. False if memory runs out. */
bool spans_add(struct handle *handle, enum span_set set);
/* Does nothing if it is not listed. */
void spans_remove(const struct handle *handle);
void spans_move(const struct handle *handle, enum span_set set);
enum span_set spans_set_of(const struct handle *handle); /* alone if it is not listed */
void spans_close(void);

/* Calls `visit` for the other handles of the set that share a byte with a listed one, until it
 * returns false; says whether it never did. It may come twice for a custom layout, and must not
 * move any handle. Without `visit`, it says whether there are none. */
bool spans_visit(const struct handle *handle, enum span_set set,
                 bool (*visit)(struct handle *other, void *context), void *context);

/* These are for any handles that could be listed. The second may miss a case. */
bool handles_share_memory(const struct handle *one, const struct handle *two);
bool handle_covers(const struct handle *outer, const struct handle *inner);

#endif
