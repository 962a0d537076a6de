#include "data/view.h"

#include "data/coherence.h"
#include "data/custom.h"
#include "data/tiling.h"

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

static const struct handle *whole_of(const struct handle *handle) {
    return view_of(handle) ? view_of(handle)->whole : NULL;
}

rigel_type handle_type(const struct handle *handle) {
    for (const struct handle *at = handle; at; at = whole_of(at))
        if (load_relaxed(&at->type) && at->host.element_size == handle->host.element_size)
            return (rigel_type)load_relaxed(&at->type);
    return RIGEL_UNTYPED;
}

double handle_tolerance(const struct handle *handle) {
    for (; handle; handle = whole_of(handle))
        if (handle->features && load_relaxed(&handle->features->tolerance) > 0)
            return load_relaxed(&handle->features->tolerance);
    return 0;
}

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

static rigel_status check_depth(const struct handle *whole) {
    if (handle_is_halo(whole))
        return fail(RIGEL_EINVAL, "%s is a halo; use the piece that it surrounds",
                    handle_label(whole).chars);
    int depth = 0;
    for (const struct handle *handle = whole; view_of(handle); handle = view_of(handle)->whole)
        depth++;
    return depth < DEEPEST_NESTING
               ? RIGEL_OK
               : fail(RIGEL_EINVAL, "partitions nest at most %d deep", DEEPEST_NESTING);
}

static rigel_status check_grid(const struct handle *whole, const rigel_grid *grid, size_t *count) {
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

static struct box box_of_cell(const struct handle *whole, const struct cut cuts[AXES]) {
    struct box box = handle_box(whole);
    for (int axis = 0; axis < AXES; axis++) {
        size_t unit = axis ? 1 : whole->host.element_size;
        box.low[axis] += cuts[axis].start * unit;
        box.high[axis] = box.low[axis] + cuts[axis].length * unit;
    }
    return box;
}

static rigel_buffer cell_of(rigel_buffer shape, const struct cut cuts[3]) {
    shape.ptr = (char *)shape.ptr +
                (cuts[0].start + cuts[1].start * shape.ldy + cuts[2].start * shape.ldz) *
                    shape.element_size;
    shape.nx = cuts[0].length;
    shape.ny = cuts[1].length;
    shape.nz = cuts[2].length;
    return shape;
}

/* Whether the handle's axes are those of its base. A part may have dropped or merged some. */
static bool has_axes_of_base(const struct handle *handle) {
    struct box box = handle_box(handle);
    return box_length(&box, 0) == handle->host.nx * handle->host.element_size &&
           box_length(&box, 1) == handle->host.ny && box_length(&box, 2) == handle->host.nz;
}

/* Takes over `custom`, which may be NULL, and frees it if the piece cannot be made. */
static rigel_status add_piece(struct view *view, rigel_buffer shape, struct custom *custom,
                              struct site site) {
    struct handle *whole = view->whole;
    struct phrase suffix = view->is_halo ? phrase_of("+halo") : phrase_of("[%zu]", view->count);
    char *name =
        whole->name ? strdup(phrase_of("%.100s%.20s", whole->name, suffix.chars).chars) : NULL;
    struct traits *traits = calloc(1, sizeof *traits);
    struct handle *piece = traits && (name || !whole->name) ? handle_new(&shape, name, site) : NULL;
    if (!piece) {
        free(name);
        free(traits);
        free(custom);
        return fail(RIGEL_ENOMEM, "out of memory for the pieces of %s", handle_label(whole).chars);
    }
    *traits = (struct traits){.custom = custom, .view = view, .root = handle_root(whole)};
    piece->traits = traits;
    if (traits->root->owns_host)
        store_relaxed(&piece->plain, false); /* see handle_needs_host_claim */
    piece->order.needs_implicit_tasks = true;
    view->pieces[view->count++] = piece;
    return RIGEL_OK;
}

static rigel_status begin_view(struct handle *whole, size_t count, struct view **view) {
    rigel_status status = check_depth(whole);
    if (status || (status = data_allocate_for_pieces(whole)))
        return status;
    *view =
        handle_features(whole) ? calloc(1, sizeof **view + count * sizeof(struct handle *)) : NULL;
    if (!*view)
        return fail(RIGEL_ENOMEM, "out of memory for a view");
    (*view)->whole = whole;
    return RIGEL_OK;
}

void view_free(struct view *view) {
    while (view->count)
        handle_free(view->pieces[--view->count]);
    free(view);
}

/* Unless the view is opaque, its pieces have their boxes, and now get their base. */
static rigel_status end_view(struct view *view, rigel_status status, struct view **made) {
    struct handle *base = handle_base(view->whole);
    if (status || (!view->is_opaque && (status = data_open_regions(base)))) {
        view_free(view);
        return status;
    }
    for (size_t i = 0; !view->is_opaque && i < view->count; i++) {
        struct handle *piece = view->pieces[i];
        piece->traits->base = base;
        piece->traits->reach = piece->traits->box;
        piece->home.valid = false;
        store_relaxed(&piece->plain, false);
    }
    *made = view;
    return RIGEL_OK;
}

rigel_status view_new(struct handle *whole, const rigel_grid *grid, size_t room, struct site site,
                      struct view **made) {
    size_t count = 0;
    struct view *view;
    rigel_status status = check_grid(whole, grid, &count);
    if (!status && count > room)
        return fail(RIGEL_EINVAL, "the grid has %zu pieces, and the array for them holds %zu",
                    count, room);
    if (status || (status = begin_view(whole, count, &view)))
        return status;
    struct cut cuts[3] = {{0}};
    for (int axis = 0; axis < 3; axis++)
        cuts[axis].length = length_of_part(grid, &whole->host, axis, 0);
    for (; !status && view->count < count; advance(cuts, grid, &whole->host))
        if (!(status = add_piece(view, cell_of(whole->host, cuts), NULL, site)))
            view->pieces[view->count - 1]->traits->box = box_of_cell(whole, cuts);
    view->is_opaque =
        !status && !has_axes_of_base(whole) && !tiling_locate(whole, view->pieces, view->count);
    return end_view(view, status, made);
}

static rigel_status add_part(struct view *view, const rigel_part *part, size_t managed_size,
                             struct site site) {
    struct custom *custom = NULL;
    rigel_buffer shape = part->buffer;
    rigel_status status = part->managed
                              ? custom_new_managed(part->managed, managed_size, &custom, &shape)
                              : shape_check(&shape);
    if (status)
        return status;
    const struct handle *root = handle_root(view->whole);
    root->features->has_managed_pieces |= custom != NULL;
    bool is_outside =
        !custom && !handle_custom(root) && shape_bytes(&shape) &&
        (!shape_bytes(&root->host) || (uintptr_t)shape.ptr < (uintptr_t)root->host.ptr ||
         shape_end(&shape) > shape_end(&root->host));
    if (!shape.ptr || is_outside) {
        free(custom);
        return fail(RIGEL_EINVAL, "it does not lie in the host memory of %s",
                    handle_label(root).chars);
    }
    return add_piece(view, shape, custom, site);
}

/* Whether the pieces leave part of the whole uncovered, judging by their sizes alone. What a
 * managed piece covers is unknown, so it is taken to leave no gap. */
static bool leaves_gaps(const struct view *view) {
    size_t left = handle_custom(view->whole) ? 0 : shape_bytes(&view->whole->host);
    for (size_t i = 0; i < view->count; i++)
        left -=
            handle_custom(view->pieces[i]) ? left : MIN(left, shape_bytes(&view->pieces[i]->host));
    return left > 0;
}

rigel_status view_of_parts(struct handle *whole, const rigel_part *parts, size_t count,
                           size_t managed_size, struct site site, struct view **made) {
    if (count == 0 || count > MOST_PIECES)
        return fail(RIGEL_EINVAL, "a view has 1 to %d pieces, not %zu", MOST_PIECES, count);
    struct view *view;
    rigel_status status = begin_view(whole, count, &view);
    if (status)
        return status;
    while (!status && view->count < count)
        if ((status = add_part(view, &parts[view->count], managed_size, site)))
            fail(status, "piece %zu: %s", view->count, status_message());
    view->leaves_gaps = leaves_gaps(view);
    view->is_opaque = !status && !tiling_locate(whole, view->pieces, view->count);
    return end_view(view, status, made);
}

rigel_status view_of_halo(struct handle *piece, const size_t widths[AXES], struct site site,
                          struct view **made) {
    const struct handle *whole = view_of(piece) ? view_of(piece)->whole : NULL;
    if (!whole || piece == handle_base(piece) || !has_axes_of_base(piece) ||
        !has_axes_of_base(whole) || piece->host.element_size != whole->host.element_size)
        return fail(RIGEL_EINVAL,
                    "%s is no piece of a grid; cut the array with rigel_partition first",
                    handle_label(piece).chars);
    struct view *view;
    rigel_status status = begin_view(piece, 1, &view);
    if (status)
        return status;
    struct box box = handle_box(piece), outer = handle_box(whole);
    struct cut cuts[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        size_t unit = axis ? 1 : whole->host.element_size;
        size_t start = (box.low[axis] - outer.low[axis]) / unit,
               end = start + box_length(&box, axis) / unit;
        start -= MIN(widths[axis], start);
        end += MIN(widths[axis], extent_along(&whole->host, axis) - end);
        cuts[axis] = (struct cut){.start = start, .length = end - start};
    }
    view->is_halo = true;
    if (!(status = add_piece(view, cell_of(whole->host, cuts), NULL, site)))
        view->pieces[0]->traits->box = box_of_cell(whole, cuts);
    if ((status = end_view(view, status, made)))
        return status;
    struct traits *of_halo = view->pieces[0]->traits;
    LOCK_SCOPE(&data_lock);
    of_halo->is_for_stencil = piece->traits->is_for_stencil = true;
    box_include(&piece->traits->reach, &of_halo->box);
    return RIGEL_OK;
}

void view_link(struct view *view) {
    view->link = &view->whole->features->views;
    view->next = *view->link;
    *view->link = view;
    if (view->next)
        view->next->link = &view->next;
    view->whole->order.needs_implicit_tasks = true;
    if (view->is_opaque) {
        struct features *of_base = handle_base(view->whole)->features;
        view->next_opaque = of_base->opaque_views;
        of_base->opaque_views = view;
    }
}

void view_unlink(struct view *view) {
    *view->link = view->next;
    if (view->next)
        view->next->link = view->link;
    struct view **link = &handle_base(view->whole)->features->opaque_views;
    while (view->is_opaque && *link != view)
        link = &(*link)->next_opaque;
    if (view->is_opaque)
        *link = view->next_opaque;
}

/* The whole of the opaque view that the handle lies in, or NULL. */
static const struct handle *above_base(const struct handle *handle, const struct view **through) {
    *through = view_of(handle_base(handle));
    return *through ? (*through)->whole : NULL;
}

/* An opaque piece stands for all the cells of its whole, but not against its siblings. */
bool pieces_overlap(const struct handle *one, const struct handle *two) {
    for (const struct view *through = NULL; one; one = above_base(one, &through)) {
        const struct view *other_way = NULL;
        for (const struct handle *other = two; other; other = above_base(other, &other_way)) {
            if (handle_base(one) != handle_base(other))
                continue;
            struct box boxes[] = {handle_box(one), handle_box(other)};
            return !(through && through == other_way) &&
                   (one == other || boxes_meet(&boxes[0], &boxes[1]));
        }
    }
    return false;
}
