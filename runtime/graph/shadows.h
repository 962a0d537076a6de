/* A parent keeps its place in the order of its handles until its children have ended, so they
 * cannot be ordered there. They get shadows instead: handles that belong to the frame, and lie over
 * the memory that the body was given. A shadow is an ordinary handle in all else, so children are
 * ordered, placed, moved, reduced and poisoned by the same code as any task. Shadows that overlap
 * are found in the frame's own index, as graph/overlap.h finds other handles.
 *
 * Closing a shadow unregisters it, which brings its data into the body's buffer. One that has never
 * left the host just goes back to the frame's stock, with no lock.
 *
 * Data that the body has registered has no earlier tasks, so children use its own handle. For the
 * frame's owner. */
#ifndef RIGEL_GRAPH_SHADOWS_H
#define RIGEL_GRAPH_SHADOWS_H

#include "graph/holdings.h"
#include "graph/insertion.h"

/* Whose data an access of a body's is. */
enum standing {
    STANDING_OTHER,
    STANDING_HELD,  /* the parent's */
    STANDING_OWN,   /* the body has registered it */
    STANDING_EXCESS /* more than the parent has; the message says why */
};

struct use {
    enum standing standing;
    struct handle *handle; /* that the task is to have */
};

/* Finds or makes the handle for an access; scratch space gets a shadow unless it is the body's own
 * data. With a `shard`, that one's lock is enough, and RIGEL_EBUSY asks for the graph lock. */
rigel_status shadows_resolve(struct frame *frame, rigel_access access, struct shard *shard,
                             struct use *use);

/* The standing alone, without a shadow. Graph lock. */
enum standing shadows_standing(struct frame *frame, struct handle *handle);

/* Notes a call that is to be made once the children have ended. Graph lock. */
rigel_status shadows_defer_end(struct frame *frame, struct deferred_end end);
/* Makes those calls. Graph lock. */
void shadows_make_ends(struct frame *frame, struct implicit_tasks *implicit);

/* These close all shadows, once no child is pending. The first needs no lock, and returns false if
 * the second is needed. That one inserts nodes as children, and needs the graph lock. If the body
 * `goes_on`, they also bring its own data home. */
bool shadows_close_quietly(struct frame *frame);
void shadows_close(struct frame *frame, bool goes_on, struct implicit_tasks *implicit);

/* Frees the stock of a frame that is not in use. Graph lock, or at shutdown. */
void shadows_free(struct frame *frame);

static inline bool shadows_are_too_many(const struct frame *frame) {
    enum {
        MOST_KEPT = 128
    };
    return frame->stock_end > MOST_KEPT;
}

#endif
