/* A view is a partition of a handle, or a halo of a piece. The pieces are handles whose host memory
 * lies inside the whole's.
 *
 * Usually they are boxes that tile the whole. They then share the cells of a base (regions.h), and
 * conflict only where those overlap (graph/relatives.h). Any other view is opaque: that of a
 * layout, or one with managed pieces, gaps or overlaps. Its pieces have replicas of their own and
 * conflict with all of the whole, and graph/implicit.c passes their data through the host.
 *
 * Views need the graph lock, except for the fields that never change and `gap_poison`, which only
 * the nodes that switch them touch, in their order. */
#ifndef RIGEL_DATA_VIEW_H
#define RIGEL_DATA_VIEW_H

#include "data/handle.h"

/* A view's state, as it will be once everything submitted has run. */
enum view_state {
    VIEW_CLOSED,   /* nothing uses the pieces; if it is opaque, they are stale */
    VIEW_READABLE, /* the pieces and the whole agree, as they always do if they are boxes */
    VIEW_WRITABLE  /* the whole is stale */
};

struct view {
    struct handle *whole;      /* for a halo, the piece that it surrounds */
    struct view *next, **link; /* among the views of that whole; `link` points to this one */
    struct view *next_opaque;  /* of the whole's base */
    enum view_state state;
    bool is_opaque, is_halo;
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

static inline bool handle_is_halo(const struct handle *handle) {
    return view_of(handle) && view_of(handle)->is_halo;
}

/* A piece has the type and the tolerance of its whole, unless it was given its own. */
rigel_type handle_type(const struct handle *handle);
double handle_tolerance(const struct handle *handle);

/* These make a closed view that is not linked yet: from a grid, from a list of parts, or with the
 * one halo of a piece. The caller of view_new has space for `room` pieces. */
rigel_status view_new(struct handle *whole, const rigel_grid *grid, size_t room, struct site site,
                      struct view **view);
rigel_status view_of_parts(struct handle *whole, const rigel_part *parts, size_t count,
                           size_t managed_size, struct site site, struct view **view);
rigel_status view_of_halo(struct handle *piece, const size_t widths[AXES], struct site site,
                          struct view **view);
void view_free(struct view *view); /* one that was never linked */

/* Puts the view into its whole's list of views, or takes it out. */
void view_link(struct view *view);
void view_unlink(struct view *view);

/* Whether two handles that were cut from the same one may share a cell. */
bool pieces_overlap(const struct handle *one, const struct handle *two);

#endif
