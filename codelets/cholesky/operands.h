/* How the CPU bodies and the CUDA bodies see their tiles. */
#ifndef CHOLESKY_OPERANDS_H
#define CHOLESKY_OPERANDS_H

#include <rigel.h>

/* A tile as BLAS wants it. */
struct tile {
    double *at;
    int rows, columns, ld;
};

static inline double *element_at(struct tile tile, int row, int column) {
    return tile.at + (size_t)column * (size_t)tile.ld + (size_t)row;
}

static inline struct tile tile_of(const rigel_call *call, size_t operand) {
    const rigel_buffer *buffer = &call->data[operand];
    return (struct tile){buffer->ptr, (int)buffer->nx, (int)buffer->ny, (int)buffer->ldy};
}

/* A GPU is slow at substitution, so for large tiles trsm multiplies by the inverses of L's diagonal
 * blocks instead. Small blocks keep that about as accurate. */
enum {
    INVERTED_BLOCK = 256
};

static inline int block_at(int start, int end) {
    return end - start < INVERTED_BLOCK ? end - start : INVERTED_BLOCK;
}

#endif
