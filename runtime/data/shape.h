/* The arithmetic of a rigel_buffer: a strided array of up to three dimensions. No state. */
#ifndef RIGEL_DATA_SHAPE_H
#define RIGEL_DATA_SHAPE_H

#include "device/device.h"

/* Checks a shape, and fills in the strides that are zero. */
rigel_status shape_check(rigel_buffer *shape);

/* The size of the elements, without the gaps that strides leave. */
static inline size_t shape_bytes(const rigel_buffer *shape) {
    return shape->nx * shape->ny * shape->nz * shape->element_size;
}

static inline bool shape_is_dense(const rigel_buffer *shape) {
    return (shape->ny <= 1 || shape->ldy == shape->nx) &&
           (shape->nz <= 1 || shape->ldz == shape->nx * shape->ny);
}

/* The address just past the last byte of a shape that is not empty. */
static inline uintptr_t shape_end(const rigel_buffer *shape) {
    return (uintptr_t)shape->ptr +
           ((shape->nz - 1) * shape->ldz + (shape->ny - 1) * shape->ldy + shape->nx) *
               shape->element_size;
}

/* The start of a row. Rows are numbered through all the planes. */
static inline void *shape_row(const rigel_buffer *shape, size_t row) {
    return (char *)shape->ptr +
           (row % shape->ny * shape->ldy + row / shape->ny * shape->ldz) * shape->element_size;
}

static inline rigel_buffer shape_of_vector(void *ptr, size_t count, size_t element_size) {
    return (rigel_buffer){ptr, count, 1, 1, count, count, element_size};
}

/* A buffer at `ptr` with the lengths of `shape`, and no gaps. */
rigel_buffer shape_dense(const rigel_buffer *shape, void *ptr);

/* Finds where `part` of the array `from` lies in `to`, which has the same lengths. False unless it
 * lies within `from`, and either follows its axes or both arrays are dense. */
bool shape_locate(const rigel_buffer *part, const rigel_buffer *from, const rigel_buffer *to,
                  rigel_buffer *found);

/* Describes a copy between two buffers of the same lengths. */
struct copy shape_copy(const rigel_buffer *to, bool to_host, const rigel_buffer *from,
                       bool from_host);

size_t type_width(rigel_type type); /* in bytes; 1 if untyped */

#endif
