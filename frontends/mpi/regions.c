/* A treap by start address. A search skips each subtree whose bounds miss those that it seeks. */
#include "regions.h"

static struct region *top;

/* ---- Geometry -------------------------------------------------------------------------------- */

static struct bounds bounds_of(const rigel_buffer *memory) {
    size_t size = memory->element_size, pitch = memory->ldy * size, plane = memory->ldz * size;
    size_t row_bytes = memory->nx * size, plane_bytes = (memory->ny - 1) * pitch + row_bytes;
    uintptr_t start = (uintptr_t)memory->ptr;
    struct bounds bounds = {start, start + (memory->nz - 1) * plane + plane_bytes, {{0}}};
    if (memory->nz == 1 || plane % pitch == 0)
        bounds.bands[0] = (struct band){pitch, start % pitch, start % pitch + row_bytes};
    bounds.bands[1] = (struct band){plane, start % plane, start % plane + plane_bytes};
    return bounds;
}

static void widen(struct bounds *bounds, const struct bounds *other) {
    bounds->start = MIN(bounds->start, other->start);
    bounds->end = MAX(bounds->end, other->end);
    for (int i = 0; i < 2; i++) {
        struct band a = bounds->bands[i], b = other->bands[i];
        bounds->bands[i] = (struct band){a.period == b.period ? a.period : 0, MIN(a.low, b.low),
                                         MAX(a.high, b.high)};
    }
}

static bool bands_meet(struct band a, struct band b) {
    return !a.period || a.period != b.period || (a.low < b.high && b.low < a.high) ||
           a.low + a.period < b.high || b.low + b.period < a.high;
}

static bool bounds_meet(const struct bounds *a, const struct bounds *b) {
    return a->start < b->end && b->start < a->end && bands_meet(a->bands[0], b->bands[0]) &&
           bands_meet(a->bands[1], b->bands[1]);
}

/* Rows are numbered through all planes, and their addresses rise. */
static uintptr_t row_start(const rigel_buffer *memory, size_t row) {
    return (uintptr_t)memory->ptr +
           (row / memory->ny * memory->ldz + row % memory->ny * memory->ldy) * memory->element_size;
}

static bool has_byte_in(const rigel_buffer *memory, uintptr_t start, uintptr_t end) {
    size_t offset = (start - MIN(start, (uintptr_t)memory->ptr)) / memory->element_size;
    size_t z = MIN(offset / memory->ldz, memory->nz - 1);
    size_t row = z * memory->ny + MIN((offset - z * memory->ldz) / memory->ldy, memory->ny - 1);
    row += row_start(memory, row) + memory->nx * memory->element_size <= start;
    return row < memory->ny * memory->nz && row_start(memory, row) < end;
}

static bool overlap(const rigel_buffer *a, const rigel_buffer *b) {
    if (a->ny * a->nz > b->ny * b->nz)
        return overlap(b, a);
    for (size_t row = 0; row < a->ny * a->nz; row++)
        if (has_byte_in(b, row_start(a, row), row_start(a, row) + a->nx * a->element_size))
            return true;
    return false;
}

/* ---- The tree -------------------------------------------------------------------------------- */

/* The treap's priority: a hash of the node's address stands in for a random number. */
static uint64_t weight_of(const struct region *region) {
    return mix(mix(0, (uintptr_t)region), 0);
}

static bool follows(const struct region *a, const struct region *b) {
    uintptr_t left = (uintptr_t)a->memory.ptr, right = (uintptr_t)b->memory.ptr;
    return left == right ? (uintptr_t)a > (uintptr_t)b : left > right;
}

static void measure(struct region *tree) {
    tree->subtree = bounds_of(&tree->memory);
    for (int side = 0; side < 2; side++)
        if (tree->children[side])
            widen(&tree->subtree, &tree->children[side]->subtree);
}

/* A rotation: lifts the child on that side into its parent's place. */
static void lift(struct region **place, int side) {
    struct region *parent = *place, *child = parent->children[side];
    parent->children[side] = child->children[!side];
    child->children[!side] = parent;
    measure(parent);
    *place = child;
}

static void insert(struct region **place, struct region *region) {
    if (*place) {
        int side = follows(region, *place);
        insert(&(*place)->children[side], region);
        if (weight_of((*place)->children[side]) > weight_of(*place))
            lift(place, side);
    } else {
        *place = region;
    }
    measure(*place);
}

/* The region sinks until it has one child at most. */
static void erase(struct region **place, struct region *region) {
    struct region **children = region->children;
    if (*place == region && !(children[0] && children[1])) {
        *place = children[children[1] != NULL];
        return;
    }
    if (*place == region)
        lift(place, weight_of(children[1]) > weight_of(children[0]));
    erase(&(*place)->children[follows(region, *place)], region);
    measure(*place);
}

void regions_add(struct region *region) {
    region->children[0] = region->children[1] = NULL;
    region->is_indexed = true;
    insert(&top, region);
}

void regions_remove(struct region *region) {
    if (region->is_indexed)
        erase(&top, region);
    region->is_indexed = false;
}

struct region *regions_any(void) {
    return top;
}

struct search {
    const struct region *sought;
    struct bounds bounds;
    struct region **found;
    size_t count;
};

static void collect(struct region *tree, struct search *search) {
    for (; tree && bounds_meet(&tree->subtree, &search->bounds); tree = tree->children[1]) {
        collect(tree->children[0], search);
        struct bounds own = bounds_of(&tree->memory);
        if (tree == search->sought || !bounds_meet(&own, &search->bounds) ||
            !overlap(&tree->memory, &search->sought->memory))
            continue;
        search->found = grow_array(search->found, search->count, sizeof(struct region *));
        search->found[search->count++] = tree;
    }
}

struct region **regions_overlapping(const struct region *region, size_t *count) {
    struct search search = {region, bounds_of(&region->memory), NULL, 0};
    collect(top, &search);
    *count = search.count;
    return search.found;
}
