/* The task of the random programs: `mix`, extended to every mode. */
#ifndef RIGEL_TESTS_BLEND_H
#define RIGEL_TESTS_BLEND_H

#include "../../support/arithmetic.h"

/* A body that gets this salt does its work, and then fails. */
#define FAILING_SALT UINT32_MAX

extern const rigel_codelet blend, described_blend; /* any operands; its argument is a struct mix */

EVERYWHERE void blend_fill_scratch(const rigel_buffer *data, size_t count, const struct mix *mix,
                                   size_t first, size_t step) {
    for (size_t operand = 0; operand < count; operand++)
        for (size_t i = first;
             mix->modes[operand] == RIGEL_SCRATCH_SPACE && i < length_of(&data[operand]); i += step)
            *element_of(&data[operand], i) = scramble(mix->salt, 0, i);
}

/* Scratch space is read back, so that a task that shared it would show. */
EVERYWHERE uint32_t blend_digest(const rigel_buffer *data, size_t count, const struct mix *mix,
                                 size_t first, size_t step) {
    struct mix reading = *mix;
    for (size_t operand = 0; operand < count; operand++)
        if (mix->modes[operand] == RIGEL_SCRATCH_SPACE)
            reading.modes[operand] = RIGEL_READ;
    return mix_digest(data, count, &reading, first, step);
}

/* Reductions and commuting writes are only added to, so their order does not matter. */
EVERYWHERE void blend_write(const rigel_buffer *data, size_t count, const struct mix *mix,
                            uint32_t digest, size_t first, size_t step) {
    mix_write(data, count, mix, digest, first, step);
    for (size_t operand = 0; operand < count; operand++)
        for (size_t i = first; (mix->modes[operand] & (RIGEL_REDUCTION | RIGEL_COMMUTING_WRITE)) &&
                               i < length_of(&data[operand]);
             i += step)
            *element_of(&data[operand], i) += scramble(digest + mix->salt, operand, i);
}

static inline void blend_on_host(const rigel_buffer *data, size_t count, const struct mix *mix) {
    blend_fill_scratch(data, count, mix, 0, 1);
    blend_write(data, count, mix, blend_digest(data, count, mix, 0, 1), 0, 1);
}

#endif
