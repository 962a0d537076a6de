/* The built-in filters for dense data. Each narrows the whole along one axis, and describes what is
 * left as the piece. They run on the thread that partitions, and have no state. */
#include "data/shapes.h"

enum axis {
    X,
    Y,
    Z
};

/* A box within the memory of the whole. */
struct region {
    call_site site;
    uintptr_t ptr, dev_handle;
    size_t offset, elemsize;
    size_t lengths[3], strides[3];
};

static struct region region_of(call_site site, enum starpu_data_interface_id kind, void *whole) {
    rigel_buffer all = shape_elements(kind, whole);
    struct starpu_variable_interface start;
    memcpy(&start, whole, sizeof start);
    if (start.id != kind && start.id < STARPU_MAX_INTERFACE_ID)
        die(site, "the filter is for another kind of data");
    return (struct region){site,
                           start.ptr,
                           start.dev_handle,
                           start.offset,
                           all.element_size,
                           {all.nx, all.ny, all.nz},
                           {1, all.ldy, all.ldz}};
}

static struct region narrow(struct region region, enum axis axis, size_t first, size_t length) {
    if (first > region.lengths[axis] || length > region.lengths[axis] - first)
        die(region.site, "a piece of %zu elements from index %zu does not fit the %zu there are",
            length, first, region.lengths[axis]);
    size_t bytes = first * region.strides[axis] * region.elemsize;
    region.ptr += region.ptr ? bytes : 0;
    region.offset += bytes;
    region.lengths[axis] = length;
    return region;
}

void starpu_filter_nparts_compute_chunk_size_and_offset(unsigned length, unsigned parts,
                                                        size_t elemsize, unsigned id,
                                                        unsigned stride, unsigned *chunk,
                                                        size_t *offset) {
    if (parts == 0)
        die(UNSITED, "the number of parts is 0");
    unsigned even = length / parts, longer = length % parts;
    *chunk = even + (id < longer);
    if (offset)
        *offset = ((size_t)id * even + STARPU_MIN(id, longer)) * stride * elemsize;
}

/* Part `id` of `count` nearly equal ones, with `shadow` more elements at each end. */
static struct region share(struct region region, enum axis axis, size_t shadow, unsigned id,
                           unsigned count) {
    if (shadow > region.lengths[axis] / 2)
        die(region.site, "two shadows of %zu do not fit %zu elements", shadow,
            region.lengths[axis]);
    unsigned length;
    size_t first;
    starpu_filter_nparts_compute_chunk_size_and_offset(
        (unsigned)(region.lengths[axis] - 2 * shadow), count, 1, id, 1, &length, &first);
    return narrow(region, axis, first, length + 2 * shadow);
}

/* ---- Describing a region --------------------------------------------------------------------- */

static void as_variable(struct region region, void *piece) {
    *(struct starpu_variable_interface *)piece =
        (struct starpu_variable_interface){STARPU_VARIABLE_INTERFACE_ID, region.ptr,
                                           region.dev_handle, region.offset, region.elemsize};
}

static void as_vector(struct region region, void *piece) {
    *(struct starpu_vector_interface *)piece =
        (struct starpu_vector_interface){.id = STARPU_VECTOR_INTERFACE_ID,
                                         .ptr = region.ptr,
                                         .dev_handle = region.dev_handle,
                                         .offset = region.offset,
                                         .nx = (uint32_t)region.lengths[X],
                                         .elemsize = region.elemsize,
                                         .allocsize = region.lengths[X] * region.elemsize};
}

static void as_matrix(struct region region, void *piece) {
    *(struct starpu_matrix_interface *)piece = (struct starpu_matrix_interface){
        .id = STARPU_MATRIX_INTERFACE_ID,
        .ptr = region.ptr,
        .dev_handle = region.dev_handle,
        .offset = region.offset,
        .nx = (uint32_t)region.lengths[X],
        .ny = (uint32_t)region.lengths[Y],
        .ld = (uint32_t)region.strides[Y],
        .elemsize = region.elemsize,
        .allocsize = region.lengths[X] * region.lengths[Y] * region.elemsize};
}

static void as_block(struct region region, void *piece) {
    *(struct starpu_block_interface *)piece =
        (struct starpu_block_interface){.id = STARPU_BLOCK_INTERFACE_ID,
                                        .ptr = region.ptr,
                                        .dev_handle = region.dev_handle,
                                        .offset = region.offset,
                                        .nx = (uint32_t)region.lengths[X],
                                        .ny = (uint32_t)region.lengths[Y],
                                        .nz = (uint32_t)region.lengths[Z],
                                        .ldy = (uint32_t)region.strides[Y],
                                        .ldz = (uint32_t)region.strides[Z],
                                        .elemsize = region.elemsize};
}

/* ---- The filters ----------------------------------------------------------------------------- */

#define FILTER(name)                                                                               \
    void name(void *whole, void *piece, struct starpu_data_filter *filter STARPU_ATTRIBUTE_UNUSED, \
              unsigned id STARPU_ATTRIBUTE_UNUSED, unsigned count STARPU_ATTRIBUTE_UNUSED)
#define WHOLE(KIND) region_of(UNSITED, STARPU_##KIND##_INTERFACE_ID, whole)
#define NUMBER(filter) ((size_t)(uintptr_t)(filter)->filter_arg_ptr)

#define EVEN_FILTERS(name, KIND, axis, describe)                              \
    FILTER(name) {                                                            \
        describe(share(WHOLE(KIND), axis, 0, id, count), piece);              \
    }                                                                         \
    FILTER(name##_shadow) {                                                   \
        describe(share(WHOLE(KIND), axis, NUMBER(filter), id, count), piece); \
    }

EVEN_FILTERS(starpu_vector_filter_block, VECTOR, X, as_vector)
EVEN_FILTERS(starpu_matrix_filter_block, MATRIX, X, as_matrix)
EVEN_FILTERS(starpu_matrix_filter_vertical_block, MATRIX, Y, as_matrix)
EVEN_FILTERS(starpu_block_filter_block, BLOCK, X, as_block)
EVEN_FILTERS(starpu_block_filter_vertical_block, BLOCK, Y, as_block)
EVEN_FILTERS(starpu_block_filter_depth_block, BLOCK, Z, as_block)

static const void *array_of(call_site site, const struct starpu_data_filter *filter) {
    if (!filter->filter_arg_ptr)
        die(site, "filter_arg_ptr is NULL");
    return filter->filter_arg_ptr;
}

FILTER(starpu_vector_filter_list) {
    const uint32_t *lengths = array_of(UNSITED, filter);
    size_t first = 0;
    for (unsigned i = 0; i < id; i++)
        first += lengths[i];
    as_vector(narrow(WHOLE(VECTOR), X, first, lengths[id]), piece);
}

FILTER(starpu_vector_filter_list_long) {
    const long *lengths = array_of(UNSITED, filter);
    size_t first = 0;
    for (unsigned i = 0; i < id; i++)
        first += (size_t)lengths[i];
    as_vector(narrow(WHOLE(VECTOR), X, first, (size_t)lengths[id]), piece);
}

FILTER(starpu_vector_filter_divide_in_2) {
    struct region all = WHOLE(VECTOR);
    size_t first = filter->filter_arg;
    if (id > 1)
        die(UNSITED, "nchildren must be 2");
    as_vector(id ? narrow(all, X, first, all.lengths[X] - first) : narrow(all, X, 0, first), piece);
}

FILTER(starpu_vector_filter_pick_variable) {
    as_variable(narrow(WHOLE(VECTOR), X, NUMBER(filter) + id, 1), piece);
}

FILTER(starpu_matrix_filter_pick_vector_y) {
    as_vector(narrow(WHOLE(MATRIX), Y, NUMBER(filter) + id, 1), piece);
}

FILTER(starpu_matrix_filter_pick_variable) {
    const uint32_t *at = array_of(UNSITED, filter);
    as_variable(narrow(narrow(WHOLE(MATRIX), X, at[X], 1), Y, at[Y], 1), piece);
}

FILTER(starpu_block_filter_pick_matrix_z) {
    as_matrix(narrow(WHOLE(BLOCK), Z, NUMBER(filter) + id, 1), piece);
}

FILTER(starpu_block_filter_pick_matrix_y) {
    struct region slice = narrow(WHOLE(BLOCK), Y, NUMBER(filter) + id, 1);
    slice.lengths[Y] = slice.lengths[Z];
    slice.strides[Y] = slice.strides[Z];
    as_matrix(slice, piece);
}

FILTER(starpu_block_filter_pick_variable) {
    const uint32_t *at = array_of(UNSITED, filter);
    as_variable(narrow(narrow(narrow(WHOLE(BLOCK), X, at[X], 1), Y, at[Y], 1), Z, at[Z], 1), piece);
}

#define PIECES_ARE(name, kind)                                                            \
    struct starpu_data_interface_ops *name##_child_ops(struct starpu_data_filter *filter, \
                                                       unsigned id) {                     \
        (void)filter, (void)id;                                                           \
        return &starpu_interface_##kind##_ops;                                            \
    }

PIECES_ARE(starpu_vector_filter_pick_variable, variable)
PIECES_ARE(starpu_matrix_filter_pick_variable, variable)
PIECES_ARE(starpu_matrix_filter_pick_vector, vector)
PIECES_ARE(starpu_block_filter_pick_variable, variable)
PIECES_ARE(starpu_block_filter_pick_matrix, matrix)
