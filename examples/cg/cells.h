/* The arithmetic that the CPU bodies and the kernels share. */
#ifndef CG_CELLS_H
#define CG_CELLS_H

#include <rigel.h>

#ifdef __CUDACC__
#define HOST_AND_DEVICE __host__ __device__
#else
#define HOST_AND_DEVICE
#endif

/* The stride comes from the buffer, since copies of one strip need not have the same. */
static inline HOST_AND_DEVICE double *cell(const rigel_buffer *strip, size_t i, size_t j) {
    return (double *)strip->ptr + i + j * strip->ldy;
}

/* Beyond the ends of a row the grid is zero. */
static inline HOST_AND_DEVICE double stencil_at(const rigel_buffer *x, const rigel_buffer *before,
                                                const rigel_buffer *after, double weight, size_t i,
                                                size_t j) {
    double west = i > 0 ? *cell(x, i - 1, j) : 0;
    double east = i + 1 < x->nx ? *cell(x, i + 1, j) : 0;
    double south = j > 0 ? *cell(x, i, j - 1) : *cell(before, i, before->ny - 1);
    double north = j + 1 < x->ny ? *cell(x, i, j + 1) : *cell(after, i, 0);
    return 4 * *cell(x, i, j) + weight * (west + east + south + north);
}

#endif
