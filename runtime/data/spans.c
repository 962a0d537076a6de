/* An interval tree: a treap by start address, in which each node knows the farthest end below it.
 * Nodes have the indices of their handles, which also give the treap its priorities. */
#include "data/spans.h"

enum {
    /* The tiles of a matrix interleave, so many spans can meet without sharing a byte. The nearest
     * are tried first, and a search gives up after these. */
    MOST_TRIED = 32,
    MOST_LEAPS = 4
};

typedef uint32_t place; /* 1 + the index, or 0 */

struct span {
    uintptr_t start, end; /* `end` is 0 if it is not listed */
    uintptr_t farthest;
    place children[2];
};

/* Graph lock. */
static struct pool pool;
static place root;
static bool has_found_overlap;

static struct span *span_at(place at) {
    return pool_at(&pool, at - 1, sizeof(struct span));
}

static uint64_t priority_of(place at) {
    uint64_t bits = at * 0x9e3779b97f4a7c15U;
    return (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
}

static int side_for(place wanted, place at) {
    uintptr_t start = span_at(wanted)->start, other = span_at(at)->start;
    return start != other ? start > other : wanted > at;
}

static place refresh(place at) {
    struct span *span = span_at(at);
    span->farthest = span->end;
    for (int side = 0; side < 2; side++)
        if (span->children[side])
            span->farthest = MAX(span->farthest, span_at(span->children[side])->farthest);
    return at;
}

/* These three return the subtree's new top. */

static place with(place at, place added) {
    if (!at)
        return added;
    struct span *span = span_at(at);
    int side = side_for(added, at);
    place child = span->children[side] = with(span->children[side], added);
    span->farthest = MAX(span->farthest, span_at(added)->end);
    if (child != added || priority_of(child) < priority_of(at))
        return at;
    span->children[side] = span_at(child)->children[!side];
    span_at(child)->children[!side] = refresh(at);
    return refresh(child);
}

static place joined(place lower, place higher) {
    if (!lower || !higher)
        return lower ? lower : higher;
    if (priority_of(lower) > priority_of(higher)) {
        span_at(lower)->children[1] = joined(span_at(lower)->children[1], higher);
        return refresh(lower);
    }
    span_at(higher)->children[0] = joined(lower, span_at(higher)->children[0]);
    return refresh(higher);
}

static place without(place at, place removed) {
    struct span *span = span_at(at);
    if (at == removed)
        return joined(span->children[0], span->children[1]);
    int side = side_for(removed, at);
    span->children[side] = without(span->children[side], removed);
    return refresh(at);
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

/* Never wrongly true. Two rows decide for matrices of one stride; others may be missed. */
static bool share_a_byte(const rigel_buffer *a, const rigel_buffer *b) {
    uintptr_t at = MAX((uintptr_t)a->ptr, (uintptr_t)b->ptr);
    for (int leap = 0; leap < MOST_LEAPS && at != UINTPTR_MAX; leap++) {
        uintptr_t in_a = next_byte(a, at);
        at = in_a == UINTPTR_MAX ? in_a : next_byte(b, in_a);
        if (at == in_a)
            return at != UINTPTR_MAX;
    }
    return false;
}

struct search {
    uintptr_t start, end;
    const rigel_buffer *shape; /* with which a handle must share a byte */
    int tries_left;
};

static const struct handle *handle_of(place at) {
    return pool_at(&handle_pool, at - 1, sizeof(struct handle));
}

static bool is_match(place at, struct search *search) {
    if (span_at(at)->start >= search->end || span_at(at)->end <= search->start)
        return false;
    search->tries_left--;
    return !handle_of(at)->order.closing && share_a_byte(search->shape, &handle_of(at)->host);
}

static place find(place at, struct search *search) {
    if (!at || span_at(at)->farthest <= search->start || search->tries_left <= 0)
        return 0;
    if (is_match(at, search))
        return at;
    const struct span *span = span_at(at);
    int near = search->start > span->start;
    place found = find(span->children[near], search);
    return found || span->start >= search->end ? found : find(span->children[!near], search);
}

const struct handle *spans_add(const struct handle *handle) {
    const rigel_buffer *shape = &handle->host;
    if (!shape->ptr || shape_bytes(shape) == 0)
        return NULL;
    struct search search = {(uintptr_t)shape->ptr, shape_end(shape), shape, MOST_TRIED};
    place other = has_found_overlap ? 0 : find(root, &search), added = handle->index + 1;
    has_found_overlap = has_found_overlap || other;
    while (pool.count < added && pool_grow(&pool, sizeof(struct span))) {
    }
    if (pool.count >= added) {
        *span_at(added) = (struct span){search.start, search.end, search.end, {0, 0}};
        root = with(root, added);
    }
    return other ? handle_of(other) : NULL;
}

void spans_remove(const struct handle *handle) {
    place removed = handle->index + 1;
    if (pool.count >= removed && span_at(removed)->end) {
        root = without(root, removed);
        span_at(removed)->end = 0;
    }
}

void spans_close(void) {
    pool_free(&pool);
    root = 0;
    has_found_overlap = false;
}
