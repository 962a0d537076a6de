/* The CUDA bodies, written to be read rather than to be fast. Kernels get their buffers by value,
 * since call->data itself is in host memory. */
#include "cells.h"

#include <rigel/cuda.h>

static __global__ void diffuse_kernel(rigel_buffer next, rigel_buffer halo, size_t rows_before) {
    size_t k = blockIdx.x * static_cast<size_t>(blockDim.x) + threadIdx.x;
    size_t i = k % next.nx, j = k / next.nx;
    if (j < next.ny)
        *cell(&next, i, j) = diffused(&halo, i, rows_before + j);
}

static int diffuse_launch(const rigel_call *call) {
    const rigel_buffer *data = call->data;
    rigel_launch_shape shape = rigel_cuda_shape(diffuse_kernel, data[0].nx * data[0].ny);
    diffuse_kernel<<<shape.blocks, shape.threads, 0, call->stream>>>(
        data[0], data[1], *static_cast<const size_t *>(call->arg));
    return 0;
}

RIGEL_CUDA_BODY(heat_diffuse_cuda, diffuse_launch, diffuse_kernel);

static constexpr unsigned PEAK_THREADS = 256;

/* One block. No other task has this partial result meanwhile, so it needs no atomic operation. */
static __global__ void peak_kernel(rigel_buffer stripe, double *peak) {
    __shared__ double parts[PEAK_THREADS];
    double part = *peak;
    for (size_t j = 0; j < stripe.ny; j++)
        for (size_t i = threadIdx.x; i < stripe.nx; i += PEAK_THREADS)
            part = fmax(part, *cell(&stripe, i, j));
    parts[threadIdx.x] = part;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (unsigned thread = 1; thread < PEAK_THREADS; thread++)
            part = fmax(part, parts[thread]);
        *peak = part;
    }
}

static int peak_launch(const rigel_call *call) {
    peak_kernel<<<1, PEAK_THREADS, 0, call->stream>>>(call->data[0],
                                                      static_cast<double *>(call->data[1].ptr));
    return 0;
}

RIGEL_CUDA_BODY(heat_peak_cuda, peak_launch, peak_kernel);
