#include "kernels.h"

static __global__ void scale_kernel(float *values, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] *= 2;
}

static __global__ void delay_kernel() {
    for (long long start = clock64(); clock64() - start < 500000;) {
    }
}

static __global__ void add_kernel(float *sum, const float *term) {
    *sum += *term;
}

static void launch(void *vector, unsigned threads, cudaStream_t stream) {
    unsigned count = STARPU_VECTOR_GET_NX(vector);
    scale_kernel<<<count / threads + 1, threads, 0, stream>>>(
        (float *)STARPU_VECTOR_GET_PTR(vector), count);
}

static void check_launch() {
    cudaError_t status = cudaGetLastError();
    if (status != cudaSuccess)
        STARPU_CUDA_REPORT_ERROR(status);
}

static void scale_async(void *buffers[], void *) {
    launch(buffers[0], 256, starpu_cuda_get_local_stream());
}

static void scale_sync(void *buffers[], void *) {
    launch(buffers[0], 256, nullptr);
    check_launch();
    cudaStreamSynchronize(nullptr);
}

static void scale_pair(void *buffers[], void *) {
    const pair *both = static_cast<const pair *>(buffers[0]);
    for (float *half : both->halves)
        scale_kernel<<<both->count / 256 + 1, 256, 0, starpu_cuda_get_local_stream()>>>(
            half, both->count);
}

static void refused_unchecked(void *buffers[], void *) {
    launch(buffers[0], 2048, starpu_cuda_get_local_stream());
    cudaStreamSynchronize(starpu_cuda_get_local_stream());
}

static void refused_checked(void *buffers[], void *) {
    launch(buffers[0], 2048, starpu_cuda_get_local_stream());
    check_launch();
}

static void clear(void *buffers[], void *) {
    cudaMemsetAsync((void *)STARPU_VARIABLE_GET_PTR(buffers[0]), 0, sizeof(float),
                    starpu_cuda_get_local_stream());
}

static void add(void *buffers[], void *) {
    add_kernel<<<1, 1, 0, starpu_cuda_get_local_stream()>>>(
        (float *)STARPU_VARIABLE_GET_PTR(buffers[0]),
        (const float *)STARPU_VARIABLE_GET_PTR(buffers[1]));
}

static cudaEvent_t late_end;

static void scale_late(void *buffers[], void *cl_arg) {
    cudaStream_t stream = *static_cast<cudaStream_t *>(cl_arg);
    if (!late_end)
        cudaEventCreate(&late_end);
    delay_kernel<<<1, 1, 0, stream>>>();
    launch(buffers[0], 256, stream);
    cudaEventRecord(late_end, stream);
}

static int has_scaled_late() {
    return cudaEventQuery(late_end) == cudaSuccess;
}

static int is_pinned(const void *memory) {
    cudaPointerAttributes attributes;
    return cudaPointerGetAttributes(&attributes, memory) == cudaSuccess &&
           attributes.type == cudaMemoryTypeHost;
}

extern "C" const cuda_functions NAME = {scale_async,     scale_sync, scale_pair, refused_unchecked,
                                        refused_checked, clear,      add,        scale_late,
                                        has_scaled_late, is_pinned};
