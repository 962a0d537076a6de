/* Square arrays of doubles, as plain CUDA and as Rigel keep them, and what several programs do to
 * them. */
#ifndef RIGEL_BENCH_ARRAYS_CUH
#define RIGEL_BENCH_ARRAYS_CUH

#include "cells.cuh"

#include <vector>

static inline void check(cudaError_t error) {
    if (error != cudaSuccess)
        require(0, cudaGetErrorString(error));
}

/* It starts as zeros. */
struct device_array : plane {
    device_array(int width, int height);
    device_array(const device_array &) = delete;
    ~device_array();
};

struct striped_array {
    striped_array(const char *name, int side, int count);

    rigel_handle whole;
    std::vector<rigel_handle> stripes; /* if there is only one, it is the whole */
    int stripe_rows;
};

rigel_handle register_sum(const char *name);

/* The rows that a halo has before and after its stripe: 1, or 0 at an end of the array. A stencil's
 * task takes this as its argument. */
struct border {
    int before, after;
};

/* An array that a stencil reads. */
struct haloed_array : striped_array {
    haloed_array(const char *name, int side, int count);

    std::vector<rigel_handle> halos; /* if there is only one, it is the whole */
    std::vector<border> borders;
};

bordered bordered_of(const rigel_buffer &halo, const void *arg);

/* Gives each cell a value from 0 to `scale`, which looks random and depends only on its place. */
void launch_fill(plane x, double scale, cudaStream_t stream);
void submit_fill(const striped_array &x, double scale, int on);

/* The launch adds x . y to the sum, and the tasks replace the sum by it. */
void launch_dot(plane x, plane y, double *sum, cudaStream_t stream);
void submit_dot(const striped_array &x, const striped_array &y, rigel_handle sum, int on);

#endif
