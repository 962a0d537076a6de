#include "borders.h"

#include "regions.h"

#include <string.h>

static struct cells all_of(const rigel_buffer *memory) {
    return (struct cells){.high = {memory->nx, memory->ny, memory->nz}};
}

static bool lies_along(const rigel_buffer *memory, const rigel_buffer *root) {
    return memory->element_size == root->element_size && memory->nx <= root->nx &&
           (memory->ny == 1 || memory->ldy == root->ldy) && memory->ny <= root->ny &&
           (memory->nz == 1 || memory->ldz == root->ldz);
}

/* Where the memory lies in that of the root. False if it is no box of it. */
static bool locate(const rigel_buffer *memory, const rigel_buffer *root, struct cells *cells) {
    size_t offset = ((uintptr_t)memory->ptr - (uintptr_t)root->ptr) / root->element_size;
    size_t z = root->nz > 1 ? offset / root->ldz : 0, in_plane = offset - z * root->ldz;
    size_t y = root->ny > 1 ? in_plane / root->ldy : 0, x = in_plane - y * root->ldy;
    *cells = (struct cells){{x, y, z}, {x + memory->nx, y + memory->ny, z + memory->nz}};
    return lies_along(memory, root) && cells->high[0] <= root->nx && cells->high[1] <= root->ny;
}

struct cells borders_shared_cells(const struct record *record, const struct record *root,
                                  const rigel_buffer *halo) {
    struct cells own, reach, shared;
    if (!locate(&record->region->memory, &root->region->memory, &own) ||
        !locate(halo, &root->region->memory, &reach))
        return all_of(&record->region->memory);
    for (int axis = 0; axis < 3; axis++) {
        shared.low[axis] = MAX(own.low[axis], reach.low[axis]) - own.low[axis];
        shared.high[axis] = MIN(own.high[axis], reach.high[axis]) - own.low[axis];
    }
    return shared;
}

size_t borders_bytes(const struct record *record, const struct cells *cells) {
    size_t bytes = record->region->memory.element_size;
    for (int axis = 0; axis < 3; axis++)
        bytes *= cells->high[axis] - cells->low[axis];
    return bytes;
}

static bool contains(const struct cells *outer, const struct cells *inner) {
    for (int axis = 0; axis < 3; axis++)
        if (inner->low[axis] < outer->low[axis] || inner->high[axis] > outer->high[axis])
            return false;
    return true;
}

bool borders_cover(const struct record *record, const struct cells *cells, int holder) {
    if (!record_has(record, BORDERS, holder))
        return false;
    for (const struct border *border = record->borders; border; border = border->next)
        if (border->holder == holder && border->has_travelled && contains(&border->cells, cells))
            return true;
    return false;
}

/* Cuts each axis into what lies before the border, the border, and what lies after it. */
static rigel_status cut(const struct record *record, struct border *border, struct site site) {
    struct cells all = all_of(&record->region->memory);
    size_t lengths[3][3], index = 0, stride = 1;
    rigel_grid grid = {0};
    for (int axis = 0; axis < 3; axis++) {
        size_t low = border->cells.low[axis], high = border->cells.high[axis], parts = 0;
        if (low > 0)
            lengths[axis][parts++] = low;
        index += parts * stride;
        lengths[axis][parts++] = high - low;
        if (high < all.high[axis])
            lengths[axis][parts++] = all.high[axis] - high;
        grid.parts[axis] = parts;
        grid.lengths[axis] = lengths[axis];
        stride *= parts;
    }
    rigel_handle pieces[3 * 3 * 3];
    rigel_status status =
        CALL_AS(site, rigel_partition_at(record->handle, pieces, sizeof pieces, &grid, sizeof grid,
                                         site.file, site.line));
    if (!status)
        border->piece = pieces[index];
    return status;
}

rigel_status borders_prepare(struct record *record, const struct cells *cells, int holder,
                             struct site site, struct border **found) {
    bool are_stale = !record_has(record, BORDERS, holder);
    rigel_handle piece = {0}; /* the holders of the same cells share one */
    *found = NULL;
    for (struct border *border = record->borders; border; border = border->next) {
        if (border->holder == holder && are_stale)
            border->has_travelled = false;
        if (memcmp(&border->cells, cells, sizeof *cells) != 0)
            continue;
        piece = border->piece;
        if (border->holder == holder)
            *found = border;
    }
    if (!*found) {
        *found = allocate_bytes(sizeof **found);
        **found = (struct border){
            .cells = *cells, .holder = holder, .piece = piece, .next = record->borders};
        record->borders = *found;
    }
    return (*found)->piece.generation ? RIGEL_OK : cut(record, *found, site);
}
