#include "saxpy.hpp"

#include <rigel/cuda.h>

static __global__ void saxpy_kernel(size_t count, float a, const float *x, float *y) {
    size_t i = blockIdx.x * static_cast<size_t>(blockDim.x) + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}

static int saxpy_launch(const rigel_call *call) {
    size_t count = call->data[1].nx;
    rigel_launch_shape shape = rigel_cuda_shape(saxpy_kernel, count);
    saxpy_kernel<<<shape.blocks, shape.threads, 0, call->stream>>>(
        count, *static_cast<const float *>(call->arg),
        static_cast<const float *>(call->data[0].ptr), static_cast<float *>(call->data[1].ptr));
    return 0;
}

RIGEL_CUDA_BODY(saxpy_cuda, saxpy_launch, saxpy_kernel);
