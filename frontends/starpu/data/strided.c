#include "data/strided.h"

/* ---- Interfaces ------------------------------------------------------------------------------ */

#define START(interface) (interface)->ptr, (interface)->dev_handle, (interface)->offset

static struct strided of_ndim(const struct starpu_ndim_interface *ndim) {
    if (ndim->ndim > MOST_AXES)
        die((call_site){.call = "an n-dimensional interface"},
            "it has %zu dimensions, and at most %d are supported", ndim->ndim, MOST_AXES);
    struct strided array = {START(ndim), ndim->elemsize, ndim->ndim, {0}, {0}};
    for (size_t axis = 0; axis < array.rank; axis++) {
        array.lengths[axis] = ndim->nn[axis];
        array.strides[axis] = ndim->ldn[axis];
    }
    return array;
}

struct strided strided_of(enum starpu_data_interface_id kind, const void *interface) {
    const struct starpu_variable_interface *variable = interface;
    const struct starpu_vector_interface *vector = interface;
    const struct starpu_matrix_interface *matrix = interface;
    const struct starpu_block_interface *block = interface;
    const struct starpu_tensor_interface *tensor = interface;
    switch (kind) {
    case STARPU_VARIABLE_INTERFACE_ID:
        return (struct strided){START(variable), variable->elemsize, 0, {0}, {0}};
    case STARPU_VECTOR_INTERFACE_ID:
        return (struct strided){START(vector), vector->elemsize, 1, {vector->nx}, {1}};
    case STARPU_MATRIX_INTERFACE_ID:
        return (struct strided){
            START(matrix), matrix->elemsize, 2, {matrix->nx, matrix->ny}, {1, matrix->ld}};
    case STARPU_BLOCK_INTERFACE_ID:
        return (struct strided){START(block),
                                block->elemsize,
                                3,
                                {block->nx, block->ny, block->nz},
                                {1, block->ldy, block->ldz}};
    case STARPU_TENSOR_INTERFACE_ID:
        return (struct strided){START(tensor),
                                tensor->elemsize,
                                4,
                                {tensor->nx, tensor->ny, tensor->nz, tensor->nt},
                                {1, tensor->ldy, tensor->ldz, tensor->ldt}};
    case STARPU_NDIM_INTERFACE_ID: return of_ndim(interface);
    default: return strided_bytes_at(NULL, 0);
    }
}

static void describe_ndim(const struct strided *array, struct starpu_ndim_interface *ndim) {
    if ((uintptr_t)ndim->nn != (uintptr_t)(ndim + 1)) {
        ndim->nn = allocate(array->rank, sizeof *ndim->nn);
        ndim->ldn = allocate(array->rank, sizeof *ndim->ldn);
    }
    *ndim = (struct starpu_ndim_interface){STARPU_NDIM_INTERFACE_ID,
                                           START(array),
                                           strided_size(array),
                                           ndim->nn,
                                           ndim->ldn,
                                           array->rank,
                                           array->elemsize};
    for (size_t axis = 0; axis < array->rank; axis++) {
        ndim->nn[axis] = (uint32_t)array->lengths[axis];
        ndim->ldn[axis] = (uint32_t)array->strides[axis];
    }
}

#define N(axis) (uint32_t) array->lengths[axis]
#define LD(axis) (uint32_t) array->strides[axis]
#define DESCRIBE(name, ...)                                                               \
    *(struct starpu_##name##_interface *)interface = (struct starpu_##name##_interface) { \
        kind, START(array), __VA_ARGS__                                                   \
    }

void strided_describe(const struct strided *array, enum starpu_data_interface_id kind,
                      void *interface) {
    size_t elemsize = array->elemsize, size = strided_size(array);
    switch (kind) {
    case STARPU_VARIABLE_INTERFACE_ID: DESCRIBE(variable, elemsize); break;
    case STARPU_VECTOR_INTERFACE_ID: DESCRIBE(vector, N(0), elemsize, 0, size); break;
    case STARPU_MATRIX_INTERFACE_ID: DESCRIBE(matrix, N(0), N(1), LD(1), elemsize, size); break;
    case STARPU_BLOCK_INTERFACE_ID:
        DESCRIBE(block, N(0), N(1), N(2), LD(1), LD(2), elemsize);
        break;
    case STARPU_TENSOR_INTERFACE_ID:
        DESCRIBE(tensor, N(0), N(1), N(2), N(3), LD(1), LD(2), LD(3), elemsize);
        break;
    case STARPU_NDIM_INTERFACE_ID: describe_ndim(array, interface); break;
    default: break;
    }
}

void strided_point(const struct strided *array, enum starpu_data_interface_id kind,
                   void *interface) {
    if (kind == STARPU_VOID_INTERFACE_ID)
        return;
    /* All kinds start with these fields. */
    struct starpu_variable_interface start = {kind, START(array), 0};
    size_t from = offsetof(struct starpu_variable_interface, ptr);
    memcpy((char *)interface + from, (char *)&start + from,
           offsetof(struct starpu_variable_interface, elemsize) - from);
    if (kind == STARPU_MATRIX_INTERFACE_ID)
        STARPU_MATRIX_GET_LD(interface) = LD(1);
    if (kind == STARPU_BLOCK_INTERFACE_ID) {
        STARPU_BLOCK_GET_LDY(interface) = LD(1);
        STARPU_BLOCK_GET_LDZ(interface) = LD(2);
    }
    if (kind == STARPU_TENSOR_INTERFACE_ID) {
        STARPU_TENSOR_GET_LDY(interface) = LD(1);
        STARPU_TENSOR_GET_LDZ(interface) = LD(2);
        STARPU_TENSOR_GET_LDT(interface) = LD(3);
    }
    for (size_t axis = 0; kind == STARPU_NDIM_INTERFACE_ID && axis < array->rank; axis++)
        STARPU_NDIM_GET_LDN(interface)[axis] = LD(axis);
}

/* ---- Measuring ------------------------------------------------------------------------------- */

struct strided strided_bytes_at(void *ptr, size_t count) {
    return (struct strided){(uintptr_t)ptr, (uintptr_t)ptr, 0, 1, 1, {count}, {1}};
}

static void move_to(struct strided *array, void *ptr) {
    array->ptr = array->dev_handle = (uintptr_t)ptr;
    array->offset = 0;
}

struct strided strided_packed(struct strided array, void *ptr) {
    move_to(&array, ptr);
    for (size_t axis = 0, stride = 1; axis < array.rank; stride *= array.lengths[axis++])
        array.strides[axis] = stride;
    return array;
}

size_t strided_size(const struct strided *array) {
    size_t bytes = array->elemsize;
    for (size_t axis = 0; axis < array->rank; axis++)
        bytes *= array->lengths[axis];
    return bytes;
}

size_t strided_span(const struct strided *array) {
    size_t last = 0;
    for (size_t axis = 0; axis < array->rank; axis++)
        last += (array->lengths[axis] - 1) * array->strides[axis];
    return strided_size(array) ? (last + 1) * array->elemsize : 0;
}

bool strided_have_one_shape(const struct strided *one, const struct strided *other) {
    return one->rank == other->rank && one->elemsize == other->elemsize &&
           memcmp(one->lengths, other->lengths, one->rank * sizeof *one->lengths) == 0;
}

void strided_check(call_site site, const struct strided *array) {
    size_t least = 1, bytes;
    for (size_t axis = 0; axis < array->rank; axis++)
        if (array->lengths[axis] == 0)
            return;
    for (size_t axis = 0; axis < array->rank; axis++) {
        size_t length = array->lengths[axis], stride = array->strides[axis];
        if (length == 1)
            continue;
        if (stride < least)
            die(site,
                "the stride of dimension %zu is %zu, and the dimensions before it take %zu "
                "elements",
                axis, stride, least);
        if (stride > UINT32_MAX)
            die(site, "the stride of dimension %zu, %zu, does not fit 32 bits", axis, stride);
        least = stride * length;
    }
    if (__builtin_mul_overflow(least, array->elemsize, &bytes))
        die(site, "the size overflows: %zu elements of %zu bytes", least, array->elemsize);
}

/* ---- Rigel's three axes ---------------------------------------------------------------------- */

/* A bit for each axis that has a gap before it. */
static unsigned find_gaps(const struct strided *array) {
    unsigned gaps = 0;
    size_t rank = strided_size(array) ? array->rank : 0;
    for (size_t axis = 0, next = 1; axis < rank; axis++) {
        if (array->lengths[axis] == 1)
            continue;
        gaps |= (unsigned)(array->strides[axis] != next) << axis;
        next = array->strides[axis] * array->lengths[axis];
    }
    return gaps;
}

/* A bit for each axis at which Rigel's y or z starts: those with gaps, and then the last ones. */
static unsigned find_starts(const struct strided *array) {
    unsigned starts = find_gaps(array);
    for (size_t axis = array->rank; axis-- > 1 && __builtin_popcount(starts) < 2;)
        starts |= 1U << axis;
    return starts;
}

static bool merge_axes(const struct strided *array, unsigned starts, rigel_buffer *buffer) {
    if (__builtin_popcount(starts) > 2)
        return false;
    size_t lengths[] = {1, 1, 1}, strides[] = {1, 0, 0};
    for (size_t axis = 0, merged = 0; axis < array->rank; axis++) {
        merged += starts >> axis & 1;
        if (lengths[merged] == 1)
            strides[merged] = array->strides[axis];
        lengths[merged] *= array->lengths[axis];
    }
    size_t ldy = lengths[1] > 1 ? strides[1] : lengths[0];
    size_t ldz = lengths[2] > 1 ? strides[2] : ldy * lengths[1];
    *buffer = (rigel_buffer){(void *)array->ptr, lengths[0], lengths[1], lengths[2], ldy, ldz,
                             array->elemsize};
    return true;
}

bool strided_to_buffer(const struct strided *array, rigel_buffer *buffer) {
    return merge_axes(array, find_starts(array), buffer);
}

bool strided_to_buffers(const struct strided *one, rigel_buffer *of_one,
                        const struct strided *other, rigel_buffer *of_other) {
    unsigned starts = find_gaps(one) | find_gaps(other);
    return merge_axes(one, starts, of_one) && merge_axes(other, starts, of_other);
}

void strided_follow(struct strided *array, const rigel_buffer *buffer) {
    unsigned starts = find_starts(array);
    bool has_y = false;
    move_to(array, buffer->ptr);
    for (size_t axis = 0, stride = 1; axis < array->rank; stride *= array->lengths[axis++]) {
        if (starts >> axis & 1) {
            stride = has_y ? buffer->ldz : buffer->ldy;
            has_y = true;
        }
        array->strides[axis] = stride;
    }
}
