/* The arithmetic that the CPU bodies and the kernels share. */
#ifndef HEAT_CELLS_H
#define HEAT_CELLS_H

#include <rigel.h>

#ifdef __CUDACC__
#define HOST_AND_DEVICE __host__ __device__
#else
#define HOST_AND_DEVICE
#endif

#define RATE 0.2 /* of diffusion in one step, which is stable up to 0.25 */

static inline HOST_AND_DEVICE double *cell(const rigel_buffer *array, size_t i, size_t j) {
    return (double *)array->ptr + i + j * array->ldy;
}

/* The next value of the halo's cell (i, j). A halo stops at the edge of the plate, beyond which the
 * temperature is zero. */
static inline HOST_AND_DEVICE double diffused(const rigel_buffer *halo, size_t i, size_t j) {
    double west = i > 0 ? *cell(halo, i - 1, j) : 0;
    double east = i + 1 < halo->nx ? *cell(halo, i + 1, j) : 0;
    double south = j > 0 ? *cell(halo, i, j - 1) : 0;
    double north = j + 1 < halo->ny ? *cell(halo, i, j + 1) : 0;
    return (1 - 4 * RATE) * *cell(halo, i, j) + RATE * (west + east + south + north);
}

#endif
