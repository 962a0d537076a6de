/* The operations on tiles. */
#ifndef CHOLESKY_TILES_H
#define CHOLESKY_TILES_H

#include <rigel.h>

extern const rigel_codelet cholesky_potrf; /* A = chol(A) */
extern const rigel_codelet cholesky_trsm;  /* L, B:    B = B / L' */
extern const rigel_codelet cholesky_syrk;  /* A, C:    C -= A A' */
extern const rigel_codelet cholesky_gemm;  /* A, B, C: C -= A B' */

/* A GPU is slow at substitution, so for large tiles trsm multiplies by the inverses of L's diagonal
 * blocks instead. Small blocks keep that about as accurate. */
enum {
    INVERTED_BLOCK = 256
};

extern const rigel_codelet cholesky_invert; /* L, I, a row of identities: I = the inverses */
extern const rigel_codelet cholesky_trsm_by_inverses; /* L, B, I, scratch of B's shape */

static inline int block_at(int start, int end) {
    return end - start < INVERTED_BLOCK ? end - start : INVERTED_BLOCK;
}

enum {
    MOST_TILES_ACROSS = 1024
};

/* For the tasks that write tile (i, j). */
static inline int priority_by_column(size_t i, size_t j) {
    return -(int)(2 * j + (i != j));
}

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

#endif
