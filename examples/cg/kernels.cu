/* The CUDA bodies, written to be read rather than to be fast. Kernels get their buffers by value,
 * since call->data itself is in host memory. */
#include "cells.h"

#include <rigel/cuda.h>

static __global__ void stencil_kernel(rigel_buffer y, rigel_buffer halo, stencil_settings with) {
    size_t k = blockIdx.x * static_cast<size_t>(blockDim.x) + threadIdx.x;
    size_t i = k % y.nx, j = k / y.nx;
    if (j < y.ny)
        *cell(&y, i, j) = stencil_at(&halo, with, i, j);
}

static int stencil_launch(const rigel_call *call) {
    const rigel_buffer *data = call->data;
    rigel_launch_shape shape = rigel_cuda_shape(stencil_kernel, data[0].nx * data[0].ny);
    stencil_kernel<<<shape.blocks, shape.threads, 0, call->stream>>>(
        data[0], data[1], *static_cast<const stencil_settings *>(call->arg));
    return 0;
}

RIGEL_CUDA_BODY(cg_stencil_cuda, stencil_launch, stencil_kernel);

static constexpr unsigned DOT_THREADS = 256;

/* One block. No other task has this partial sum meanwhile, so it needs no atomic addition. */
static __global__ void dot_kernel(rigel_buffer x, rigel_buffer y, double *sum) {
    __shared__ double parts[DOT_THREADS];
    double part = 0;
    for (size_t j = 0; j < x.ny; j++)
        for (size_t i = threadIdx.x; i < x.nx; i += DOT_THREADS)
            part += *cell(&x, i, j) * *cell(&y, i, j);
    parts[threadIdx.x] = part;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (unsigned thread = 1; thread < DOT_THREADS; thread++)
            part += parts[thread];
        *sum += part;
    }
}

static int dot_launch(const rigel_call *call) {
    const rigel_buffer *data = call->data;
    dot_kernel<<<1, DOT_THREADS, 0, call->stream>>>(data[0], data[1],
                                                    static_cast<double *>(data[2].ptr));
    return 0;
}

RIGEL_CUDA_BODY(cg_dot_cuda, dot_launch, dot_kernel);

/* The two scalars are in device memory, so the kernel divides them. */
static __global__ void axpy_kernel(rigel_buffer y, rigel_buffer x, const double *numerator,
                                   const double *denominator, double sign) {
    size_t k = blockIdx.x * static_cast<size_t>(blockDim.x) + threadIdx.x;
    size_t i = k % y.nx, j = k / y.nx;
    if (j < y.ny)
        *cell(&y, i, j) += sign * *numerator / *denominator * *cell(&x, i, j);
}

static int axpy_launch(const rigel_call *call) {
    const rigel_buffer *data = call->data;
    rigel_launch_shape shape = rigel_cuda_shape(axpy_kernel, data[0].nx * data[0].ny);
    axpy_kernel<<<shape.blocks, shape.threads, 0, call->stream>>>(
        data[0], data[1], static_cast<const double *>(data[2].ptr),
        static_cast<const double *>(data[3].ptr), *static_cast<const double *>(call->arg));
    return 0;
}

RIGEL_CUDA_BODY(cg_axpy_cuda, axpy_launch, axpy_kernel);
