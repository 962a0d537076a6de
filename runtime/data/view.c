#include "data/view.h"

#include "data/coherence.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_PIECES = 1 << 20,
    DEEPEST_NESTING = 32
};

/* One cell's place along an axis. */
struct cut {
    size_t part, start, length;
};

static size_t parts_along(const rigel_grid *grid, int axis) {
    return MAX(grid->parts[axis], 1);
}

static size_t extent_along(const rigel_buffer *shape, int axis) {
    return axis == 0 ? shape->nx : axis == 1 ? shape->ny : shape->nz;
}

static size_t length_of_part(const rigel_grid *grid, const rigel_buffer *shape, int axis,
                             size_t part) {
    size_t extent = extent_along(shape, axis), parts = parts_along(grid, axis);
    return grid->lengths[axis] ? grid->lengths[axis][part]
                               : extent / parts + (part < extent % parts);
}

static rigel_status check_grid(const struct handle *whole, const rigel_grid *grid, size_t *count) {
    int depth = 0;
    for (const struct handle *handle = whole; view_of(handle); handle = view_of(handle)->whole)
        depth++;
    if (depth == DEEPEST_NESTING)
        return fail(RIGEL_EINVAL, "partitions nest at most %d deep", DEEPEST_NESTING);
    if (handle_custom(whole))
        return fail(RIGEL_EINVAL, "%s has a custom layout, which cannot be cut",
                    handle_label(whole).chars);
    *count = 1;
    for (int axis = 0; axis < 3; axis++) {
        size_t parts = parts_along(grid, axis), extent = extent_along(&whole->host, axis), sum = 0;
        if (parts > MOST_PIECES / *count)
            return fail(RIGEL_EINVAL, "a view has at most %d pieces", MOST_PIECES);
        *count *= parts;
        if (!grid->lengths[axis] && parts > MAX(extent, 1))
            return fail(RIGEL_EINVAL, "%s has %zu element%s along %c, too few for %zu parts",
                        handle_label(whole).chars, extent, plural(extent), 'x' + axis, parts);
        bool overflows = false;
        for (size_t part = 0; part < parts; part++)
            overflows |=
                __builtin_add_overflow(sum, length_of_part(grid, &whole->host, axis, part), &sum);
        if (overflows || sum != extent)
            return fail(RIGEL_EINVAL, "the lengths along %c add up to %zu, and %s has %zu",
                        'x' + axis, sum, handle_label(whole).chars, extent);
    }
    return RIGEL_OK;
}

/* Moves to the next cell, x fastest. */
static void advance(struct cut cuts[3], const rigel_grid *grid, const rigel_buffer *shape) {
    for (int axis = 0; axis < 3; axis++) {
        struct cut *cut = &cuts[axis];
        bool wraps = ++cut->part == parts_along(grid, axis);
        *cut = wraps ? (struct cut){0} : (struct cut){cut->part, cut->start + cut->length, 0};
        cut->length = length_of_part(grid, shape, axis, cut->part);
        if (!wraps)
            return;
    }
}

static struct handle *make_piece(struct view *view, const struct cut cuts[3], struct site site) {
    struct handle *whole = view->whole;
    rigel_buffer shape = whole->host;
    shape.ptr = (char *)shape.ptr +
                (cuts[0].start + cuts[1].start * shape.ldy + cuts[2].start * shape.ldz) *
                    shape.element_size;
    shape.nx = cuts[0].length;
    shape.ny = cuts[1].length;
    shape.nz = cuts[2].length;

    char *name =
        whole->name ? strdup(phrase_of("%.100s[%zu]", whole->name, view->count).chars) : NULL;
    struct traits *traits = calloc(1, sizeof *traits);
    struct handle *piece = traits && (name || !whole->name) ? handle_new(&shape, name, site) : NULL;
    if (!piece) {
        free(name);
        free(traits);
        return NULL;
    }
    *traits = (struct traits){.view = view, .root = handle_root(whole)};
    piece->traits = traits;
    piece->order.is_intricate = true;
    store_relaxed(&piece->type, load_relaxed(&whole->type));
    return piece;
}

rigel_status view_new(struct handle *whole, const rigel_grid *grid, struct site site,
                      struct view **made) {
    size_t count = 0;
    rigel_status status = check_grid(whole, grid, &count);
    if (status || (status = data_allocate_host(whole)))
        return status;
    struct view *view =
        handle_features(whole) ? calloc(1, sizeof *view + count * sizeof(struct handle *)) : NULL;
    if (!view)
        return fail(RIGEL_ENOMEM, "out of memory for a view");
    view->whole = whole;
    struct cut cuts[3] = {{0}};
    for (int axis = 0; axis < 3; axis++)
        cuts[axis].length = length_of_part(grid, &whole->host, axis, 0);
    for (; view->count < count && (view->pieces[view->count] = make_piece(view, cuts, site));
         view->count++)
        advance(cuts, grid, &whole->host);
    if (view->count < count) {
        while (view->count)
            handle_free(view->pieces[--view->count]);
        free(view);
        return fail(RIGEL_ENOMEM, "out of memory for %zu pieces", count);
    }
    view_link(view);
    *made = view;
    return RIGEL_OK;
}

void view_link(struct view *view) {
    view->next = view->whole->features->views;
    view->whole->features->views = view;
    view->whole->order.is_intricate = true;
}

void view_unlink(struct view *view) {
    struct view **link = &view->whole->features->views;
    while (*link != view)
        link = &(*link)->next;
    *link = view->next;
}
