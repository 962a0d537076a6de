/* The four operations on tiles. The last operand is the one that is updated. */
#ifndef CHOLESKY_TILES_H
#define CHOLESKY_TILES_H

#include <rigel.h>

extern const rigel_codelet cholesky_potrf; /* A = chol(A) */
extern const rigel_codelet cholesky_trsm;  /* L, B:    B = B / L' */
extern const rigel_codelet cholesky_syrk;  /* A, C:    C -= A A' */
extern const rigel_codelet cholesky_gemm;  /* A, B, C: C -= A B' */

/* A tile as BLAS wants it. */
struct tile {
    double *at;
    int rows, columns, ld;
};

static inline struct tile tile_of(const rigel_call *call, size_t operand) {
    const rigel_buffer *buffer = &call->data[operand];
    return (struct tile){buffer->ptr, (int)buffer->nx, (int)buffer->ny, (int)buffer->ldy};
}

#endif
