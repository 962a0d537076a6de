/* Each set is an interval tree: a treap by start address, in which each node knows the farthest end
 * below it.
 *
 * The tiles or columns of a matrix interleave, so thousands of intervals can meet without sharing a
 * byte. But their addresses differ modulo the row stride. So each node also knows which of those
 * residues occur below it, and a search skips the subtrees whose residues miss its own. */
#include "data/spans.h"

#include "data/custom.h"

#include <stdlib.h>
#include <string.h>

/* Every address is congruent, modulo `period`, to a number from `from` up to `to`, which may exceed
 * the period. Nothing is known if the period is 0. */
struct residues {
    size_t period, from, to;
};

/* A node of a tree: the address range of one extent of a handle. */
struct span {
    struct handle *handle; /* NULL if it is not listed */
    uint16_t extent;       /* an index for extent_of */
    uint8_t set;
    uintptr_t start, end;
    uintptr_t farthest; /* these two cover the subtree */
    struct residues residues;
    struct span *children[2];
    struct span *more; /* in a handle's first span: an array with those of its other extents */
};

static struct pool first_spans; /* by the handle's index */
static struct span *common_roots[SPAN_SETS];

static struct span **roots_of(const struct handle *handle) {
    return handle_is_shadow(handle) ? handle->traits->span_sets : common_roots;
}

/* ---- Shapes ---------------------------------------------------------------------------------- */

/* How many extents of the program's memory a handle has: one shape, or a descriptor and its
 * arrays. */
static size_t extent_count(const struct handle *handle) {
    const struct custom *custom = handle_custom(handle);
    if (!handle_has_home(handle) || handle_is_managed(handle))
        return 0;
    return custom ? 1 + custom->layout.array_count : 1;
}

static rigel_buffer extent_of(const struct handle *handle, size_t index) {
    if (index == 0)
        return handle_home_device(handle) ? handle->traits->home_buffer : handle->host;
    const struct custom *custom = handle_custom(handle);
    const rigel_array *array = &custom->layout.arrays[index - 1];
    return shape_of_vector(custom_array(custom->descriptors, array), array->capacity, 1);
}

static struct residues residues_of(const rigel_buffer *shape) {
    size_t width = shape->nx * shape->element_size, period = 0;
    if (shape->ny == 1 || shape->ldy == shape->nx) {
        width *= shape->ny;
        period = shape->nz > 1 ? shape->ldz * shape->element_size : 0;
    } else if (shape->nz == 1 || shape->ldz % shape->ldy == 0) {
        period = shape->ldy * shape->element_size;
    }
    size_t from = period ? (uintptr_t)shape->ptr % period : 0;
    return (struct residues){period, from, from + width};
}

/* What a search looks for: a shape that is not empty. */
struct wanted {
    rigel_buffer shape;
    uintptr_t start, end;
    struct residues residues;
};

static struct wanted wanted_of(rigel_buffer shape) {
    return (struct wanted){shape, (uintptr_t)shape.ptr, shape_end(&shape), residues_of(&shape)};
}

static bool may_meet(const struct residues *known, const struct wanted *wanted) {
    size_t period = known->period, from = wanted->residues.from, to = wanted->residues.to;
    if (period == 0)
        return true;
    if (period != wanted->residues.period) {
        bool divides = wanted->residues.period && wanted->residues.period % period == 0;
        size_t width = divides ? to - from : wanted->end - wanted->start;
        from = wanted->start % period;
        to = from + MIN(width, period);
    }
    return (from < known->to && known->from < to) || from + period < known->to ||
           known->from + period < to;
}

/* The first byte of the data at or after `from`, which is not before its start; or UINTPTR_MAX. */
static uintptr_t next_byte(const rigel_buffer *shape, uintptr_t from) {
    size_t pitch = shape->ldy * shape->element_size, plane = shape->ldz * shape->element_size;
    size_t offset = from - (uintptr_t)shape->ptr;
    size_t z = offset / plane, y = offset % plane / pitch, x = offset % plane % pitch;
    if (x >= shape->nx * shape->element_size) {
        x = 0;
        y++;
    }
    if (y >= shape->ny) {
        x = y = 0;
        z++;
    }
    return z < shape->nz ? (uintptr_t)shape->ptr + z * plane + y * pitch + x : UINTPTR_MAX;
}

/* An exact test. The two shapes take turns to leap to their next byte, which takes a step or two
 * for equal strides, and at worst one for each row. */
static bool share_a_byte(const struct wanted *wanted, const rigel_buffer *other) {
    struct residues residues = residues_of(other);
    if (shape_bytes(other) == 0 || !may_meet(&residues, wanted))
        return false;
    for (uintptr_t at = MAX(wanted->start, (uintptr_t)other->ptr); at != UINTPTR_MAX;) {
        uintptr_t own = next_byte(&wanted->shape, at);
        at = own == UINTPTR_MAX ? own : next_byte(other, own);
        if (at == own)
            return at != UINTPTR_MAX;
    }
    return false;
}

bool spans_can_locate_pieces(const struct handle *root) {
    return !handle_custom(root) && !root->owns_host &&
           !(root->features && root->features->has_managed_pieces);
}

bool handles_share_memory(const struct handle *one, const struct handle *two) {
    for (size_t i = 0; i < extent_count(one); i++) {
        rigel_buffer shape = extent_of(one, i);
        for (size_t k = 0; shape_bytes(&shape) && k < extent_count(two); k++) {
            struct wanted wanted = wanted_of(shape);
            rigel_buffer second = extent_of(two, k);
            if (share_a_byte(&wanted, &second))
                return true;
        }
    }
    return false;
}

static bool shape_covers(const rigel_buffer *outer, const rigel_buffer *inner) {
    bool is_dense = shape_end(outer) - (uintptr_t)outer->ptr == shape_bytes(outer);
    return shape_bytes(inner) == 0 || memcmp(outer, inner, sizeof *outer) == 0 ||
           (shape_bytes(outer) && is_dense && (uintptr_t)outer->ptr <= (uintptr_t)inner->ptr &&
            shape_end(inner) <= shape_end(outer));
}

bool handle_covers(const struct handle *outer, const struct handle *inner) {
    size_t count = extent_count(inner);
    bool covers = count == extent_count(outer);
    for (size_t i = 0; covers && i < count; i++) {
        rigel_buffer shapes[] = {extent_of(outer, i), extent_of(inner, i)};
        covers = shape_covers(&shapes[0], &shapes[1]);
    }
    return covers;
}

/* ---- The trees ------------------------------------------------------------------------------- */

/* The treap's priority is a hash, so that it need not be stored. */
static uint64_t priority_of(const struct span *span) {
    uint64_t bits = ((uint64_t)span->handle->index << 16 | span->extent) * 0x9e3779b97f4a7c15U;
    return (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
}

static int side_for(const struct span *wanted, const struct span *at) {
    return wanted->start != at->start ? wanted->start > at->start
                                      : (uintptr_t)wanted > (uintptr_t)at;
}

static size_t common_divisor(size_t a, size_t b) {
    return b ? common_divisor(b, a % b) : a;
}

/* Restates the residues for a period that divides their own. */
static struct residues reduced(struct residues residues, size_t period) {
    size_t from = residues.from % period;
    return (struct residues){period, from, from + (residues.to - residues.from)};
}

/* Widens what `span` knows of its subtree, to cover the subtree of `below`. */
static void include(struct span *span, const struct span *below) {
    struct residues *own = &span->residues, theirs = below->residues;
    span->farthest = MAX(span->farthest, below->farthest);
    if (!own->period || !theirs.period) {
        own->period = 0;
        return;
    }
    if (own->period != theirs.period) {
        size_t period = common_divisor(own->period, theirs.period);
        *own = reduced(*own, period);
        theirs = reduced(theirs, period);
    }
    own->from = MIN(own->from, theirs.from);
    own->to = MAX(own->to, theirs.to);
}

static struct span *refresh(struct span *span) {
    rigel_buffer shape = extent_of(span->handle, span->extent);
    span->farthest = span->end;
    span->residues = residues_of(&shape);
    for (int side = 0; side < 2; side++)
        if (span->children[side])
            include(span, span->children[side]);
    return span;
}

/* These three return the subtree's new top. */

static struct span *tree_insert(struct span *at, struct span *added) {
    if (!at)
        return added;
    int side = side_for(added, at);
    include(at, added);
    struct span *child = at->children[side] = tree_insert(at->children[side], added);
    if (child != added || priority_of(child) < priority_of(at))
        return at;
    at->children[side] = child->children[!side];
    child->children[!side] = refresh(at);
    return refresh(child);
}

static struct span *tree_join(struct span *lower, struct span *higher) {
    if (!lower || !higher)
        return lower ? lower : higher;
    if (priority_of(lower) > priority_of(higher)) {
        lower->children[1] = tree_join(lower->children[1], higher);
        return refresh(lower);
    }
    higher->children[0] = tree_join(lower, higher->children[0]);
    return refresh(higher);
}

static struct span *tree_remove(struct span *at, const struct span *removed) {
    if (at == removed)
        return tree_join(at->children[0], at->children[1]);
    int side = side_for(removed, at);
    at->children[side] = tree_remove(at->children[side], removed);
    return refresh(at);
}

/* NULL unless the handle is listed. */
static struct span *first_span(const struct handle *handle) {
    struct span *span = handle->index < first_spans.count
                            ? pool_at(&first_spans, handle->index, sizeof *span)
                            : NULL;
    return span && span->handle ? span : NULL;
}

static struct span *span_at(struct span *first, size_t extent) {
    return extent ? &first->more[extent - 1] : first;
}

static void enter(struct span *first, enum span_set set) {
    struct span **roots = roots_of(first->handle);
    first->set = (uint8_t)set;
    for (size_t i = 0; i < extent_count(first->handle); i++) {
        struct span *span = span_at(first, i);
        span->children[0] = span->children[1] = NULL;
        if (span->end)
            roots[set] = tree_insert(roots[set], refresh(span));
    }
}

static void leave(struct span *first) {
    struct span **roots = roots_of(first->handle);
    for (size_t i = 0; i < extent_count(first->handle); i++)
        if (span_at(first, i)->end)
            roots[first->set] = tree_remove(roots[first->set], span_at(first, i));
}

bool spans_reserve(const struct handle *handle) {
    while (first_spans.count <= handle->index)
        if (!pool_grow(&first_spans, sizeof(struct span)))
            return false;
    return true;
}

bool spans_add(struct handle *handle, enum span_set set) {
    size_t count = extent_count(handle);
    if (count == 0)
        return true;
    if (!spans_reserve(handle))
        return false;
    struct span *first = pool_at(&first_spans, handle->index, sizeof *first);
    if (count > 1 && !(first->more = calloc(count - 1, sizeof *first)))
        return false;
    for (size_t i = 0; i < count; i++) {
        rigel_buffer shape = extent_of(handle, i);
        struct span *span = span_at(first, i);
        span->handle = handle;
        span->extent = (uint16_t)i;
        span->start = (uintptr_t)shape.ptr;
        span->end = shape_bytes(&shape) ? shape_end(&shape) : 0; /* an empty one is in no tree */
    }
    enter(first, set);
    return true;
}

void spans_forget(const struct handle *handle) {
    struct span *first = first_span(handle);
    if (!first)
        return;
    free(first->more);
    *first = (struct span){0};
}

void spans_remove(const struct handle *handle) {
    if (first_span(handle))
        leave(first_span(handle));
    spans_forget(handle);
}

void spans_move(const struct handle *handle, enum span_set set) {
    struct span *first = first_span(handle);
    if (first->set != set) {
        leave(first);
        enter(first, set);
    }
}

enum span_set spans_set_of(const struct handle *handle) {
    const struct span *first = first_span(handle);
    return first ? (enum span_set)first->set : SPANS_ALONE;
}

void spans_close(void) {
    pool_free(&first_spans);
    memset(common_roots, 0, sizeof common_roots);
}

struct search {
    const struct handle *handle;
    struct wanted wanted;
    bool (*visit)(struct handle *other, void *context);
    void *context;
};

static bool search_below(const struct span *span, const struct search *search) {
    const struct wanted *wanted = &search->wanted;
    for (; span && span->farthest > wanted->start && may_meet(&span->residues, wanted);
         span = span->children[1]) {
        if (!search_below(span->children[0], search))
            return false;
        if (span->start >= wanted->end)
            break;
        if (span->end <= wanted->start || span->handle == search->handle)
            continue;
        rigel_buffer shape = extent_of(span->handle, span->extent);
        if (share_a_byte(wanted, &shape) &&
            !(search->visit && search->visit(span->handle, search->context)))
            return false;
    }
    return true;
}

bool spans_visit(const struct handle *handle, enum span_set set,
                 bool (*visit)(struct handle *other, void *context), void *context) {
    struct span *const *roots = roots_of(handle);
    for (size_t i = 0; roots[set] && i < extent_count(handle); i++) {
        rigel_buffer shape = extent_of(handle, i);
        if (shape_bytes(&shape) &&
            !search_below(roots[set], &(struct search){handle, wanted_of(shape), visit, context}))
            return false;
    }
    return true;
}
