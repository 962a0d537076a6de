/* Describing and measuring a rigel_buffer. Any thread. */
#ifndef RIGEL_COMMON_BUFFERS_H
#define RIGEL_COMMON_BUFFERS_H

#include <rigel.h>

static inline rigel_buffer bytes_at(void *ptr, size_t count) {
    return (rigel_buffer){ptr, count, 1, 1, count, count, 1};
}

/* The size of the elements alone. */
static inline size_t buffer_bytes(rigel_buffer buffer) {
    return buffer.nx * buffer.ny * buffer.nz * buffer.element_size;
}

/* The bytes from the first element to the end of the last, gaps included. It must have elements. */
static inline size_t buffer_span(rigel_buffer buffer) {
    return ((buffer.nz - 1) * buffer.ldz + (buffer.ny - 1) * buffer.ldy + buffer.nx) *
           buffer.element_size;
}

#endif
