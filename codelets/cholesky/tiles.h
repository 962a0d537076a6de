/* The operations on tiles. */
#ifndef CHOLESKY_TILES_H
#define CHOLESKY_TILES_H

#include "operands.h"

extern const rigel_codelet cholesky_potrf; /* A = chol(A) */
extern const rigel_codelet cholesky_trsm;  /* L, B:    B = B / L' */
extern const rigel_codelet cholesky_syrk;  /* A, C:    C -= A A' */
extern const rigel_codelet cholesky_gemm;  /* A, B, C: C -= A B' */

/* trsm in two steps, for a GPU: see INVERTED_BLOCK. */
extern const rigel_codelet cholesky_invert; /* L, I, a row of identities: I = the inverses */
extern const rigel_codelet cholesky_trsm_by_inverses; /* L, B, I, scratch of B's shape */

enum {
    MOST_TILES_ACROSS = 1024
};

/* For the tasks that write tile (i, j). */
static inline int priority_by_column(size_t i, size_t j) {
    return -(int)(2 * j + (i != j));
}

#endif
