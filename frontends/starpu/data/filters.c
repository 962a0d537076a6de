/* The built-in filters for dense data. Each narrows the whole along one axis, and describes what is
 * left as the piece. They run on the thread that partitions, and have no state. */
#include "data/strided.h"

enum {
    X,
    Y,
    Z,
    T
};

/* A box within the memory of the whole. */
struct region {
    call_site site;
    struct strided array;
};

static struct region region_of(call_site site, enum starpu_data_interface_id kind, void *whole) {
    enum starpu_data_interface_id given = *(enum starpu_data_interface_id *)whole;
    if (given != kind && given < STARPU_MAX_INTERFACE_ID)
        die(site, "the filter is for another kind of data");
    return (struct region){site, strided_of(kind, whole)};
}

static struct region with_rank(struct region region, size_t rank) {
    if (region.array.rank != rank)
        die(region.site, "the filter is for arrays of %zu dimensions, and this one has %zu", rank,
            region.array.rank);
    return region;
}

static size_t length_of(const struct region *region, size_t axis) {
    if (axis >= region->array.rank)
        die(region->site, "filter_arg names dimension %zu, and the array has %zu", axis,
            region->array.rank);
    return region->array.lengths[axis];
}

static struct region narrow(struct region region, size_t axis, size_t first, size_t length) {
    struct strided *array = &region.array;
    size_t all = length_of(&region, axis);
    if (first > all || length > all - first)
        die(region.site, "a piece of %zu elements from index %zu does not fit the %zu there are",
            length, first, all);
    size_t bytes = first * array->strides[axis] * array->elemsize;
    array->ptr += array->ptr ? bytes : 0;
    array->offset += bytes;
    array->lengths[axis] = length;
    return region;
}

/* The slice at that index, which lacks the axis. */
static struct region pick(struct region region, size_t axis, size_t index) {
    region = narrow(region, axis, index, 1);
    struct strided *array = &region.array;
    for (array->rank--; axis < array->rank; axis++) {
        array->lengths[axis] = array->lengths[axis + 1];
        array->strides[axis] = array->strides[axis + 1];
    }
    return region;
}

static struct region pick_element(struct region region, const uint32_t *indices) {
    for (size_t axis = region.array.rank; axis-- > 0;)
        region = pick(region, axis, indices[axis]);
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
static struct region share(struct region region, size_t axis, size_t shadow, unsigned id,
                           unsigned count) {
    size_t all = length_of(&region, axis), first;
    if (shadow > all / 2)
        die(region.site, "two shadows of %zu do not fit %zu elements", shadow, all);
    unsigned length;
    starpu_filter_nparts_compute_chunk_size_and_offset((unsigned)(all - 2 * shadow), count, 1, id,
                                                       1, &length, &first);
    return narrow(region, axis, first, length + 2 * shadow);
}

static void describe(struct region region, enum starpu_data_interface_id kind, void *piece) {
    const struct strided *array = &region.array;
    if (kind != STARPU_NDIM_INTERFACE_ID && array->rank && array->lengths[X] > 1 &&
        array->strides[X] != 1)
        die(region.site,
            "the elements of a piece would be %zu apart along its first dimension, "
            "which only an n-dimensional piece allows",
            array->strides[X]);
    strided_describe(array, kind, piece);
}

/* ---- The filters ----------------------------------------------------------------------------- */

#define FILTER(name)                                                                               \
    void name(void *whole, void *piece, struct starpu_data_filter *filter STARPU_ATTRIBUTE_UNUSED, \
              unsigned id STARPU_ATTRIBUTE_UNUSED, unsigned count STARPU_ATTRIBUTE_UNUSED)
#define WHOLE(KIND) region_of(UNSITED, STARPU_##KIND##_INTERFACE_ID, whole)
#define NDIM_WHOLE(rank) with_rank(WHOLE(NDIM), rank)
#define PIECE_IS(KIND, region) describe(region, STARPU_##KIND##_INTERFACE_ID, piece)
#define NUMBER(filter) ((size_t)(uintptr_t)(filter)->filter_arg_ptr)

#define EVEN_FILTERS(name, KIND, axis)                                       \
    FILTER(name) {                                                           \
        PIECE_IS(KIND, share(WHOLE(KIND), axis, 0, id, count));              \
    }                                                                        \
    FILTER(name##_shadow) {                                                  \
        PIECE_IS(KIND, share(WHOLE(KIND), axis, NUMBER(filter), id, count)); \
    }

EVEN_FILTERS(starpu_vector_filter_block, VECTOR, X)
EVEN_FILTERS(starpu_matrix_filter_block, MATRIX, X)
EVEN_FILTERS(starpu_matrix_filter_vertical_block, MATRIX, Y)
EVEN_FILTERS(starpu_block_filter_block, BLOCK, X)
EVEN_FILTERS(starpu_block_filter_vertical_block, BLOCK, Y)
EVEN_FILTERS(starpu_block_filter_depth_block, BLOCK, Z)
EVEN_FILTERS(starpu_tensor_filter_block, TENSOR, X)
EVEN_FILTERS(starpu_tensor_filter_vertical_block, TENSOR, Y)
EVEN_FILTERS(starpu_tensor_filter_depth_block, TENSOR, Z)
EVEN_FILTERS(starpu_tensor_filter_time_block, TENSOR, T)
EVEN_FILTERS(starpu_ndim_filter_block, NDIM, filter->filter_arg)

#define CONVERTING_FILTER(name, rank, axis, KIND)                    \
    FILTER(name) {                                                   \
        PIECE_IS(KIND, share(NDIM_WHOLE(rank), axis, 0, id, count)); \
    }

CONVERTING_FILTER(starpu_ndim_filter_to_tensor, 4, filter->filter_arg, TENSOR)
CONVERTING_FILTER(starpu_ndim_filter_to_block, 3, filter->filter_arg, BLOCK)
CONVERTING_FILTER(starpu_ndim_filter_to_matrix, 2, filter->filter_arg, MATRIX)
CONVERTING_FILTER(starpu_ndim_filter_to_vector, 1, X, VECTOR)

FILTER(starpu_ndim_filter_to_variable) {
    if (id > 0)
        die(UNSITED, "nchildren must be 1");
    PIECE_IS(VARIABLE, NDIM_WHOLE(0));
}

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
    PIECE_IS(VECTOR, narrow(WHOLE(VECTOR), X, first, lengths[id]));
}

FILTER(starpu_vector_filter_list_long) {
    const long *lengths = array_of(UNSITED, filter);
    size_t first = 0;
    for (unsigned i = 0; i < id; i++)
        first += (size_t)lengths[i];
    PIECE_IS(VECTOR, narrow(WHOLE(VECTOR), X, first, (size_t)lengths[id]));
}

FILTER(starpu_vector_filter_divide_in_2) {
    struct region all = WHOLE(VECTOR);
    size_t first = filter->filter_arg;
    if (id > 1)
        die(UNSITED, "nchildren must be 2");
    PIECE_IS(VECTOR,
             id ? narrow(all, X, first, length_of(&all, X) - first) : narrow(all, X, 0, first));
}

#define SLICE_FILTER(name, region, axis, KIND)                   \
    FILTER(name) {                                               \
        PIECE_IS(KIND, pick(region, axis, NUMBER(filter) + id)); \
    }

SLICE_FILTER(starpu_vector_filter_pick_variable, WHOLE(VECTOR), X, VARIABLE)
SLICE_FILTER(starpu_matrix_filter_pick_vector_y, WHOLE(MATRIX), Y, VECTOR)
SLICE_FILTER(starpu_block_filter_pick_matrix_y, WHOLE(BLOCK), Y, MATRIX)
SLICE_FILTER(starpu_block_filter_pick_matrix_z, WHOLE(BLOCK), Z, MATRIX)
SLICE_FILTER(starpu_tensor_filter_pick_block_y, WHOLE(TENSOR), Y, BLOCK)
SLICE_FILTER(starpu_tensor_filter_pick_block_z, WHOLE(TENSOR), Z, BLOCK)
SLICE_FILTER(starpu_tensor_filter_pick_block_t, WHOLE(TENSOR), T, BLOCK)
SLICE_FILTER(starpu_ndim_filter_pick_ndim, WHOLE(NDIM), filter->filter_arg, NDIM)
SLICE_FILTER(starpu_ndim_filter_5d_pick_tensor, NDIM_WHOLE(5), filter->filter_arg, TENSOR)
SLICE_FILTER(starpu_ndim_filter_4d_pick_block, NDIM_WHOLE(4), filter->filter_arg, BLOCK)
SLICE_FILTER(starpu_ndim_filter_3d_pick_matrix, NDIM_WHOLE(3), filter->filter_arg, MATRIX)
SLICE_FILTER(starpu_ndim_filter_2d_pick_vector, NDIM_WHOLE(2), filter->filter_arg, VECTOR)
SLICE_FILTER(starpu_ndim_filter_1d_pick_variable, NDIM_WHOLE(1), X, VARIABLE)

#define ELEMENT_FILTER(name, KIND)                                                \
    FILTER(name) {                                                                \
        PIECE_IS(VARIABLE, pick_element(WHOLE(KIND), array_of(UNSITED, filter))); \
    }

ELEMENT_FILTER(starpu_matrix_filter_pick_variable, MATRIX)
ELEMENT_FILTER(starpu_block_filter_pick_variable, BLOCK)
ELEMENT_FILTER(starpu_tensor_filter_pick_variable, TENSOR)
ELEMENT_FILTER(starpu_ndim_filter_pick_variable, NDIM)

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
PIECES_ARE(starpu_tensor_filter_pick_variable, variable)
PIECES_ARE(starpu_tensor_filter_pick_block, block)
PIECES_ARE(starpu_ndim_filter_pick_variable, variable)
PIECES_ARE(starpu_ndim_filter_pick_vector, vector)
PIECES_ARE(starpu_ndim_filter_pick_matrix, matrix)
PIECES_ARE(starpu_ndim_filter_pick_block, block)
PIECES_ARE(starpu_ndim_filter_pick_tensor, tensor)
PIECES_ARE(starpu_ndim_filter_to_variable, variable)
PIECES_ARE(starpu_ndim_filter_to_vector, vector)
PIECES_ARE(starpu_ndim_filter_to_matrix, matrix)
PIECES_ARE(starpu_ndim_filter_to_block, block)
PIECES_ARE(starpu_ndim_filter_to_tensor, tensor)
