/* A box of cells in three dimensions: from `low` up to, but without, `high` along each axis. No
 * state. */
#ifndef RIGEL_BASE_BOX_H
#define RIGEL_BASE_BOX_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    AXES = 3
};

struct box {
    size_t low[AXES], high[AXES];
};

static inline size_t box_length(const struct box *box, int axis) {
    return box->high[axis] - box->low[axis];
}

static inline size_t box_volume(const struct box *box) {
    return box_length(box, 0) * box_length(box, 1) * box_length(box, 2);
}

/* Whether they have a cell in common. */
static inline bool boxes_meet(const struct box *one, const struct box *two) {
    for (int axis = 0; axis < AXES; axis++)
        if (MAX(one->low[axis], two->low[axis]) >= MIN(one->high[axis], two->high[axis]))
            return false;
    return true;
}

static inline bool box_covers(const struct box *outer, const struct box *inner) {
    for (int axis = 0; axis < AXES; axis++)
        if (inner->low[axis] < outer->low[axis] || inner->high[axis] > outer->high[axis])
            return false;
    return true;
}

/* The cells that two boxes which meet have in common. */
static inline struct box box_common(struct box one, const struct box *two) {
    for (int axis = 0; axis < AXES; axis++) {
        one.low[axis] = MAX(one.low[axis], two->low[axis]);
        one.high[axis] = MIN(one.high[axis], two->high[axis]);
    }
    return one;
}

/* Widens `box` until it covers `other`. */
static inline void box_include(struct box *box, const struct box *other) {
    for (int axis = 0; axis < AXES; axis++) {
        box->low[axis] = MIN(box->low[axis], other->low[axis]);
        box->high[axis] = MAX(box->high[axis], other->high[axis]);
    }
}

#endif
