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

typedef struct stencil_settings {
    double weight;
    size_t rows_before; /* that the halo has before its strip: 1, or 0 for the first strip */
} stencil_settings;

/* For cell (i, j) of the strip. A halo stops at the edge of the grid, beyond which all is zero. */
static inline HOST_AND_DEVICE double stencil_at(const rigel_buffer *halo, stencil_settings with,
                                                size_t i, size_t j) {
    size_t row = with.rows_before + j;
    double west = i > 0 ? *cell(halo, i - 1, row) : 0;
    double east = i + 1 < halo->nx ? *cell(halo, i + 1, row) : 0;
    double south = row > 0 ? *cell(halo, i, row - 1) : 0;
    double north = row + 1 < halo->ny ? *cell(halo, i, row + 1) : 0;
    return 4 * *cell(halo, i, row) + with.weight * (west + east + south + north);
}

#endif
