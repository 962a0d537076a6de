#include "data/halos.h"

enum {
    AXES = 3
};

/* ---- Recognising shadows --------------------------------------------------------------------- */

static size_t length_along(const rigel_buffer *buffer, int axis) {
    return axis == 0 ? buffer->nx : axis == 1 ? buffer->ny : buffer->nz;
}

/* False unless the part is all of the whole along the other axes. */
static bool find_slice(const rigel_buffer *whole, const rigel_part *part, int axis,
                       struct slice *slice) {
    const rigel_buffer *piece = &part->buffer;
    size_t pitch = (axis == 0 ? 1 : axis == 1 ? whole->ldy : whole->ldz) * whole->element_size;
    size_t offset = (uintptr_t)piece->ptr - (uintptr_t)whole->ptr;
    if (part->managed || !pitch || offset % pitch || piece->element_size != whole->element_size)
        return false;
    for (int other = 0; other < AXES; other++)
        if (other != axis && length_along(piece, other) != length_along(whole, other))
            return false;
    size_t first = offset / pitch;
    *slice =
        (struct slice){axis, first, first + length_along(piece, axis), length_along(whole, axis)};
    return (piece->ny == 1 || piece->ldy == whole->ldy) &&
           (piece->nz == 1 || piece->ldz == whole->ldz);
}

/* The width of the shadows, or 0 if the slices do not have any. `cores` gets the lengths that are
 * left without the shadows that lie inside a neighbour. */
static size_t find_cores(const struct slice *slices, unsigned count, size_t *cores) {
    if (slices[0].first != 0 || slices[count - 1].end != slices[0].extent ||
        slices[0].end <= slices[1].first)
        return 0;
    size_t width = (slices[0].end - slices[1].first) / 2;
    for (unsigned i = 0; i < count; i++) {
        bool is_last = i == count - 1;
        size_t first = i ? slices[i].first + width : 0, end = slices[i].end - (is_last ? 0 : width);
        if (end <= first || (!is_last && slices[i].end != slices[i + 1].first + 2 * width))
            return 0;
        cores[i] = end - first;
    }
    return width;
}

static bool find_slices(const data_record *whole, const rigel_part *parts, unsigned count,
                        struct slice *slices) {
    rigel_buffer all = replica_of(whole, RIGEL_HOST).buffer;
    int axis = 0;
    while (axis < AXES - 1 && length_along(&parts[0].buffer, axis) == length_along(&all, axis))
        axis++;
    for (unsigned i = 0; i < count; i++)
        if (!find_slice(&all, &parts[i], axis, &slices[i]))
            return false;
    return true;
}

/* ---- Making and ending halos ----------------------------------------------------------------- */

static bool cut(call_site site, rigel_handle whole, int axis, const size_t *lengths, size_t count,
                rigel_handle *pieces) {
    rigel_grid grid = {.size = sizeof grid};
    grid.parts[axis] = count;
    grid.lengths[axis] = lengths;
    return !tolerate(AS(site, rigel_partition_at, whole, pieces, SIZE_MAX, &grid, sizeof grid));
}

/* The handle whose pieces are to get halos. A halo cannot be cut, so for a piece that has one this
 * makes yet another handle with its cells: the middle one of three pieces. */
static rigel_handle box_of(call_site site, data_record *handle) {
    struct halo *halo = handle->halo;
    if (!halo)
        return handle->rigel;
    const struct slice *slice = &halo->slice;
    size_t lengths[] = {slice->first, slice->end - slice->first, slice->extent - slice->end};
    rigel_handle pieces[3];
    if (!halo->box.generation &&
        cut(site, box_of(site, handle->whole), slice->axis, lengths, 3, pieces))
        halo->box = pieces[1];
    return halo->box;
}

/* False if Rigel cannot make them, as for a whole that is itself a slice with fewer axes. */
static bool surround(call_site site, const rigel_handle *cores, unsigned count, int axis,
                     size_t width, rigel_handle *halos) {
    size_t widths[AXES] = {0};
    widths[axis] = width;
    for (unsigned i = 0; i < count; i++) {
        if (tolerate(
                AS(site, rigel_halo_at, &halos[i], cores[i], widths[0], widths[1], widths[2]))) {
            require(AS(site, rigel_unpartition_at, cores[0]));
            return false;
        }
    }
    return true;
}

void halos_add(call_site site, data_record **pieces, const rigel_part *parts, unsigned count) {
    data_record *whole = pieces[0]->whole;
    if (!layer.devices || count < 2 || whole->is_managed)
        return;
    struct slice *slices = allocate(count, sizeof *slices);
    size_t *lengths = allocate(count, sizeof *lengths);
    rigel_handle *cores = allocate(count, 2 * sizeof *cores), *halos = cores + count;
    size_t width =
        find_slices(whole, parts, count, slices) ? find_cores(slices, count, lengths) : 0;
    bool has_halos = width && cut(site, box_of(site, whole), slices->axis, lengths, count, cores) &&
                     surround(site, cores, count, slices->axis, width, halos);
    for (unsigned i = 0; has_halos && i < count; i++) {
        pieces[i]->halo =
            HEAP_COPY((struct halo){.rigel = halos[i], .core = cores[i], .slice = slices[i]});
        pieces[i]->halo_keeper = whole->halo_keeper ? whole->halo_keeper : pieces[0];
        pieces[i]->flags |= HAS_SHADOWS;
    }
    free(cores);
    free(lengths);
    free(slices);
}

void halos_end(call_site site, data_record **pieces, unsigned count) {
    if (!pieces[0]->halo)
        return;
    for (unsigned i = 0; i < count; i++)
        if (pieces[i]->halo && pieces[i]->halo->box.generation)
            require(AS(site, rigel_unpartition_at, pieces[i]->halo->box));
    require(AS(site, rigel_unpartition_at, pieces[0]->halo->core));
}

/* ---- Reading through them -------------------------------------------------------------------- */

/* A later write to any piece follows all the reads of halos, which StarPU would let it overtake. So
 * only a task that is sure to run without the program's help may read one. */
rigel_handle halo_or_own(const data_record *handle) {
    bool uses_halo = keeps_halo(handle) && !(handle_flags(handle) & (IS_LOOSE | IS_GUARDED)) &&
                     !tasks_may_be_stuck() && !layer.is_paused && has_contents(handle->halo->rigel);
    return uses_halo ? handle->halo->rigel : handle->rigel;
}

rigel_replica_info replica_or_halo(const data_record *handle, int device) {
    rigel_replica_info own = replica_of(handle, device), of_halo;
    bool lacks_it = device != RIGEL_HOST && !own.valid && keeps_halo(handle);
    return lacks_it && !tolerate(rigel_get_replica(handle->halo->rigel, device, &of_halo)) &&
                   of_halo.valid
               ? of_halo
               : own;
}

void halos_redirect(const struct descriptor *descriptor, rigel_access *accesses, size_t count) {
    const struct operand *operands = descriptor->operands;
    /* Rigel counts a loose read of a piece as a write, which cannot share a task with a halo. */
    for (size_t i = 0; i < count; i++)
        if (operands[i].handle->halo_keeper && (accesses[i].mode & (RIGEL_LOOSE | RIGEL_BYPASS)))
            return;
    for (size_t i = 0; !descriptor->is_blocked && i < count; i++)
        if (accesses[i].mode == RIGEL_READ && !operands[i].is_on_host)
            accesses[i].handle = halo_or_own(operands[i].handle);
}
