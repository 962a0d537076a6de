/* What the test codelets compute, written once for the CPU and the GPU. Elements are uint32_t. */
#ifndef RIGEL_TESTS_ARITHMETIC_H
#define RIGEL_TESTS_ARITHMETIC_H

#include <rigel.h>

#ifdef __CUDACC__
#define EVERYWHERE static inline __host__ __device__
#else
#define EVERYWHERE static inline
#endif

enum {
    MIX_MOST = 12
};

/* The argument of `mix`. */
struct mix {
    uint32_t salt;
    unsigned char modes[MIX_MOST];
};

EVERYWHERE size_t length_of(const rigel_buffer *buffer) {
    return buffer->nx * buffer->ny * buffer->nz;
}

EVERYWHERE uint32_t *element_of(const rigel_buffer *buffer, size_t index) {
    size_t row = index / buffer->nx;
    return (uint32_t *)buffer->ptr + index % buffer->nx + row % buffer->ny * buffer->ldy +
           row / buffer->ny * buffer->ldz;
}

EVERYWHERE uint32_t scramble(uint32_t value, size_t operand, size_t index) {
    value = (value ^ value >> 15) * 0x2c1b3c6dU + (uint32_t)(operand * 0x9e3779b9U + index);
    value = (value ^ value >> 12) * 0x297a2d39U;
    return value ^ value >> 15;
}

/* `mix` sums a digest of all it reads, then writes all it writes from that. A thread takes every
 * `step`th element from `first`. */
EVERYWHERE uint32_t mix_digest(const rigel_buffer *data, size_t count, const struct mix *mix,
                               size_t first, size_t step) {
    uint32_t digest = 0;
    for (size_t operand = 0; operand < count; operand++)
        for (size_t i = first; (mix->modes[operand] & RIGEL_READ) && i < length_of(&data[operand]);
             i += step)
            digest += scramble(*element_of(&data[operand], i), operand, i);
    return digest;
}

EVERYWHERE void mix_write(const rigel_buffer *data, size_t count, const struct mix *mix,
                          uint32_t digest, size_t first, size_t step) {
    for (size_t operand = 0; operand < count; operand++)
        for (size_t i = first; (mix->modes[operand] & RIGEL_WRITE) && i < length_of(&data[operand]);
             i += step)
            *element_of(&data[operand], i) = scramble(digest + mix->salt, operand, i);
}

#endif
