/* What a task has of some data, through its operands. A child may have no more. This needs the
 * graph lock or the lock of an open shard, and changes nothing that other threads see. */
#ifndef RIGEL_GRAPH_HOLDINGS_H
#define RIGEL_GRAPH_HOLDINGS_H

#include "graph/frame.h"

struct holding {
    rigel_buffer buffer; /* where the body has the data */
    unsigned allows;     /* RIGEL_READ, RIGEL_WRITE and RIGEL_REDUCTION */
};

enum {
    ALLOWS_ALL = RIGEL_READ_WRITE | RIGEL_REDUCTION
};

/* What an access in that mode needs of `allows`. */
static inline unsigned holding_needed(unsigned mode) {
    return mode == RIGEL_COMMUTING_WRITE ? RIGEL_READ_WRITE : mode & ALLOWS_ALL;
}

static inline uint64_t handle_key(rigel_handle value) {
    return (uint64_t)value.generation << 32 | value.index;
}

/* Whether one operand of the frame's task has all of the handle. For the body's thread. */
bool holdings_cover(struct frame *frame, const struct handle *handle, struct holding *found);

/* An operand of the task that shares data with the handle, one that writes if there is any; or
 * NULL. Scratch space shares none. */
const struct operand *holdings_overlap(const struct task *task, const struct handle *handle);

/* Likewise for the nearest ancestor of the task that has one, which goes into `*ancestor`. */
const struct operand *holdings_overlap_above(const struct task *task, const struct handle *handle,
                                             const struct task **ancestor);

/* Whether the task has some of the handle's root, which therefore cannot end before the task. */
bool holdings_keep_alive(const struct task *task, struct handle *handle);

#endif
