#include "data/shape.h"

#include "base/status.h"

/* Whether a * b + c exceeds what a pointer difference can hold. */
static bool overflows(size_t a, size_t b, size_t c, size_t *result) {
    return __builtin_mul_overflow(a, b, result) || __builtin_add_overflow(*result, c, result) ||
           *result > PTRDIFF_MAX;
}

rigel_status shape_check(rigel_buffer *shape) {
    if (shape->element_size == 0)
        return fail(RIGEL_EINVAL, "the element size is 0");
    if (shape->ldy == 0)
        shape->ldy = shape->nx;
    if (shape->ldy < shape->nx)
        return fail(RIGEL_EINVAL,
                    "the stride along y (ld), %zu, is below the length along x (nx), %zu",
                    shape->ldy, shape->nx);
    size_t plane, extent;
    bool too_large = overflows(shape->ldy, shape->ny, 0, &plane);
    if (!too_large && shape->ldz == 0)
        shape->ldz = plane;
    if (!too_large && shape->ldz < plane)
        return fail(RIGEL_EINVAL, "the stride between planes, %zu, is below their size, %zu",
                    shape->ldz, plane);
    if (too_large || overflows(shape->ldz, shape->nz, 0, &extent) ||
        overflows(extent, shape->element_size, 0, &extent))
        return fail(
            RIGEL_EINVAL,
            "the size overflows: %zu by %zu by %zu elements of %zu bytes, with strides %zu and %zu",
            shape->nx, shape->ny, shape->nz, shape->element_size, shape->ldy, shape->ldz);
    return RIGEL_OK;
}

rigel_buffer shape_dense(const rigel_buffer *shape, void *ptr) {
    return (rigel_buffer){ptr,
                          shape->nx,
                          shape->ny,
                          shape->nz,
                          shape->nx,
                          shape->nx * shape->ny,
                          shape->element_size};
}

static struct copy_end end_of(const rigel_buffer *buffer, bool on_host) {
    return (struct copy_end){buffer->ptr, buffer->ldy * buffer->element_size,
                             buffer->ldz * buffer->element_size, on_host};
}

bool shape_locate(const rigel_buffer *part, const rigel_buffer *from, const rigel_buffer *to,
                  rigel_buffer *found) {
    if (!shape_bytes(part) || !shape_bytes(from) || (uintptr_t)part->ptr < (uintptr_t)from->ptr ||
        shape_end(part) > shape_end(from))
        return false;
    size_t offset = (uintptr_t)part->ptr - (uintptr_t)from->ptr, size = part->element_size;
    *found = *part;
    if (shape_is_dense(from) && shape_is_dense(to)) {
        found->ptr = (char *)to->ptr + offset;
        return true;
    }
    size_t pitch = from->ldy * from->element_size, plane = from->ldz * from->element_size;
    size_t new_pitch = to->ldy * to->element_size, new_plane = to->ldz * to->element_size;
    size_t z = offset / plane, y = offset % plane / pitch, x = offset % plane % pitch;
    found->ptr = (char *)to->ptr + z * new_plane + y * new_pitch + x;
    found->ldy = part->ny > 1 ? new_pitch / size : part->nx;
    found->ldz = part->nz > 1 ? new_plane / size : found->ldy * part->ny;
    return x + part->nx * size <= from->nx * from->element_size && y + part->ny <= from->ny &&
           (part->ny == 1 || (part->ldy * size == pitch && new_pitch % size == 0)) &&
           (part->nz == 1 || (part->ldz * size == plane && new_plane % size == 0));
}

struct copy shape_copy(const rigel_buffer *to, bool to_host, const rigel_buffer *from,
                       bool from_host) {
    return copy_simplified((struct copy){end_of(to, to_host), end_of(from, from_host),
                                         to->nx * to->element_size, to->ny, to->nz});
}

size_t type_width(rigel_type type) {
    if (type == RIGEL_DOUBLE || type == RIGEL_INT64)
        return 8;
    return type == RIGEL_FLOAT || type == RIGEL_INT32 ? 4 : 1;
}
