/* The kernel of gpu.f90. */
#include <rigel/cuda.h>

static __global__ void scale_kernel(double *x, int count, double factor) {
    int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (i < count)
        x[i] *= factor;
}

/* Like a launch in CUDA Fortran, this leaves its error behind. */
extern "C" void launch_scale(double *x, int count, double factor, int threads,
                             cudaStream_t stream) {
    scale_kernel<<<(count + threads - 1) / threads, threads, 0, stream>>>(x, count, factor);
}

static int halve(const rigel_call *call) {
    launch_scale(static_cast<double *>(call->data[0].ptr), static_cast<int>(call->data[0].nx), 0.5,
                 256, call->stream);
    return 0;
}
RIGEL_CUDA_BODY(halve_cuda, halve, scale_kernel);

extern "C" const rigel_cuda_body *halve_body() {
    return &halve_cuda;
}
