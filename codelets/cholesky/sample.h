/* A positive definite matrix of any size, and a check of its factor that costs O(n^2). */
#ifndef CHOLESKY_SAMPLE_H
#define CHOLESKY_SAMPLE_H

#include <rigel.h>

/* For i >= j. */
double cholesky_sample_entry(size_t i, size_t j, size_t n);

/* Fills the lower triangle, with Rigel's CPU workers if it has any. */
void cholesky_sample_fill(double *a, size_t n, size_t ld);

/* |A x - L L' x| / |A x| for that matrix and a fixed, irregular x, in the largest element. */
double cholesky_sample_residual(const double *l, size_t n, size_t ld);

/* Rounding stays far below this, and one missed update lands far above. */
#define CHOLESKY_GOOD_RESIDUAL 1e-12

#endif
