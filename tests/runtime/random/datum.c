#include "datum.h"

#include "support/arithmetic.h"

static size_t extent(const struct datum *datum, size_t axis) {
    return (size_t[]){datum->buffer.nx, datum->buffer.ny, datum->buffer.nz}[axis];
}

static struct datum block(const size_t *from, const size_t *to) {
    return (struct datum){
        .buffer = {.nx = to[0] - from[0], .ny = to[1] - from[1], .nz = to[2] - from[2]},
        .origin = {from[0], from[1], from[2]}};
}

/* Completes a block whose origin counts from that of the whole. */
static struct datum place_in(const struct datum *whole, struct datum part) {
    rigel_buffer buffer = whole->buffer;
    if (buffer.ptr)
        buffer.ptr = (uint32_t *)buffer.ptr + part.origin[0] + part.origin[1] * buffer.ldy +
                     part.origin[2] * buffer.ldz;
    buffer.nx = part.buffer.nx;
    buffer.ny = part.buffer.ny;
    buffer.nz = part.buffer.nz;
    part.buffer = buffer;
    part.rights = part.is_halo ? MAY_READ : whole->rights;
    part.is_hidden = whole->is_hidden;
    part.array = whole->array;
    for (size_t axis = 0; axis < 3; axis++)
        part.origin[axis] += whole->origin[axis];
    return part;
}

static void give_handle(struct datum *datum, const char *name) {
    const rigel_buffer *at = &datum->buffer;
    must(rigel_register_block(&datum->handle, name, at->ptr, at->nx, at->ny, at->nz, at->ldy,
                              at->ldz, at->element_size));
}

struct datum datum_register(uint32_t *memory, bool is_hidden, bool is_real, uint64_t *random) {
    struct datum datum = {.rights = MAY_DO_ALL, .is_hidden = is_hidden};
    datum.array = random_next(random);
    size_t nx = 1 + random_below(random, 6), ny = 1 + random_below(random, 5);
    size_t nz = random_below(random, 4) ? 1 : 3, ldy = random_below(random, 3) ? nx : 6;
    datum.buffer = (rigel_buffer){memory, nx, ny, nz, ldy, ldy * ny, sizeof *memory};
    for (size_t i = 0; i < DATUM_ROOM; i++)
        memory[i] = scramble((uint32_t)datum.array, 0, i);
    if (is_real && is_hidden)
        datum.buffer = (rigel_buffer){NULL, nx, ny, nz, nx, nx * ny, sizeof *memory};
    if (is_real)
        give_handle(&datum, "array");
    return datum;
}

struct datum datum_register_part(const struct datum *whole, bool is_real, uint64_t *random) {
    size_t from[3], to[3];
    for (size_t axis = 0; axis < 3; axis++) {
        from[axis] = random_below(random, extent(whole, axis));
        to[axis] = from[axis] + 1 + random_below(random, extent(whole, axis) - from[axis]);
    }
    struct datum part = place_in(whole, block(from, to));
    if (is_real)
        give_handle(&part, "part");
    return part;
}

/* The cell of the grid with a border of that width. The first parts take the remainder. */
static struct datum cell_of(const struct datum *whole, const rigel_grid *grid, size_t index,
                            size_t border) {
    size_t from[3], to[3];
    for (size_t axis = 0; axis < 3; index /= grid->parts[axis++]) {
        size_t all = extent(whole, axis), at = index % grid->parts[axis];
        size_t length = all / grid->parts[axis], rest = all % grid->parts[axis];
        size_t first = at * length + (at < rest ? at : rest), end = first + length + (at < rest);
        from[axis] = first > border ? first - border : 0;
        to[axis] = end + border < all ? end + border : all;
    }
    return block(from, to);
}

void datum_cut(const struct datum *whole, struct cut *cut, bool is_real, uint64_t *random) {
    rigel_grid grid = {.parts = {1, 1, 1}};
    grid.parts[0] += random_below(random, extent(whole, 0) < 3 ? extent(whole, 0) : 3);
    size_t second = extent(whole, 2) > 1 && random_below(random, 2) ? 2 : 1;
    grid.parts[second] += random_below(random, 2) && extent(whole, second) > 1;
    cut->count = grid.parts[0] * grid.parts[second];
    rigel_handle handles[MOST_PIECES] = {0};
    if (is_real)
        must(rigel_partition(whole->handle, handles, &grid));
    for (size_t i = 0; i < cut->count; i++) {
        cut->pieces[i] = cell_of(whole, &grid, i, 0);
        cut->pieces[i].handle = handles[i];
        cut->halos[i] = cell_of(whole, &grid, i, 1);
        cut->halos[i].is_halo = random_below(random, 2);
        if (is_real && cut->halos[i].is_halo)
            must(rigel_halo(&cut->halos[i].handle, handles[i], 1, 1, 1));
    }
}

struct datum datum_pick_piece(const struct datum *whole, const struct cut *cut, uint64_t *random) {
    size_t index = random_below(random, cut->count);
    bool takes_halo = random_below(random, 2) && cut->halos[index].is_halo &&
                      (whole->rights == MAY_READ || whole->rights == MAY_DO_ALL);
    return place_in(whole, takes_halo ? cut->halos[index] : cut->pieces[index]);
}

bool data_overlap(const struct datum *one, const struct datum *two) {
    for (size_t axis = 0; axis < 3; axis++)
        if (one->origin[axis] >= two->origin[axis] + extent(two, axis) ||
            two->origin[axis] >= one->origin[axis] + extent(one, axis))
            return false;
    return one->array == two->array;
}
