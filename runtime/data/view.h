/* A view is a partition of a handle. The pieces are handles whose host memory lies inside the
 * whole's, so data passes between a whole and its pieces through the host. graph/implicit.c inserts
 * the nodes that do that. Views need the graph lock, except for the fields that never change and
 * `gap_poison`, which only those nodes touch, in their order. */
#ifndef RIGEL_DATA_VIEW_H
#define RIGEL_DATA_VIEW_H

#include "data/handle.h"

/* A view's state, as it will be once everything submitted has run. */
enum view_state {
    VIEW_CLOSED,   /* the pieces are stale */
    VIEW_READABLE, /* the pieces and the whole agree */
    VIEW_WRITABLE  /* the whole and its other views are stale */
};

struct view {
    struct handle *whole;
    struct view *next; /* of the same whole */
    enum view_state state;
    bool leaves_gaps;         /* its pieces do not cover the whole */
    struct cause *gap_poison; /* the whole's poison at the opening, which stays in the gaps */
    size_t count;
    struct handle *pieces[];
};

static inline struct view *view_of(const struct handle *piece) {
    return piece->traits ? piece->traits->view : NULL;
}

static inline struct view *first_view(const struct handle *whole) {
    return whole->features ? whole->features->views : NULL;
}

/* These add a closed view to a handle, from a grid or from a list of parts. The caller of view_new
 * has space for `room` pieces. */
rigel_status view_new(struct handle *whole, const rigel_grid *grid, size_t room, struct site site,
                      struct view **view);
rigel_status view_of_parts(struct handle *whole, const rigel_part *parts, size_t count,
                           size_t managed_size, struct site site, struct view **view);

/* Puts the view into its whole's list of views, or takes it out. */
void view_link(struct view *view);
void view_unlink(struct view *view);

#endif
