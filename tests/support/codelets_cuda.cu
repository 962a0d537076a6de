#include "arithmetic.h"

#include <rigel/cuda.h>

#include <algorithm>

namespace {

struct operands {
    rigel_buffer data[MIX_MOST];
    size_t count;
};

__device__ size_t thread_index() {
    return blockIdx.x * static_cast<size_t>(blockDim.x) + threadIdx.x;
}

template <bool adds, typename Number>
__global__ void set_kernel(rigel_buffer buffer, Number value) {
    size_t i = thread_index();
    if (i < length_of(&buffer))
        *element_of(&buffer, i) = value + (adds ? *element_of(&buffer, i) : 0);
}

__global__ void copy_kernel(rigel_buffer from, rigel_buffer to) {
    size_t i = thread_index();
    if (i < length_of(&from))
        *element_of(&to, i) = *element_of(&from, i);
}

/* One block. It lingers first, so that a missing wait between streams has time to show. */
__global__ void mix_kernel(operands all, struct mix mix) {
    __shared__ uint32_t digest;
    if (threadIdx.x == 0)
        digest = 0;
    __nanosleep(mix.salt % 4 == 0 ? mix.salt % 200000 : 0);
    __syncthreads();
    atomicAdd(&digest, mix_digest(all.data, all.count, &mix, threadIdx.x, blockDim.x));
    __syncthreads();
    mix_write(all.data, all.count, &mix, digest, threadIdx.x, blockDim.x);
}

__device__ uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void dawdle_kernel(int milliseconds) {
    for (uint64_t start = nanoseconds(); nanoseconds() - start < milliseconds * 1000000ULL;)
        __nanosleep(10000);
}

__global__ void gate_waiter_kernel(const volatile int *gate) {
    const uint64_t patience = 9000000000ULL;
    for (uint64_t start = nanoseconds(); !*gate && nanoseconds() - start < patience;)
        __nanosleep(10000);
}

template <bool adds> int set_on_gpu(const rigel_call *call) {
    rigel_launch_shape shape = rigel_cuda_shape(set_kernel<adds, uint32_t>, length_of(call->data));
    set_kernel<adds><<<shape.blocks, shape.threads, 0, call->stream>>>(
        call->data[0], *static_cast<const uint32_t *>(call->arg));
    return 0;
}

int copy_on_gpu(const rigel_call *call) {
    rigel_launch_shape shape = rigel_cuda_shape(copy_kernel, length_of(call->data));
    copy_kernel<<<shape.blocks, shape.threads, 0, call->stream>>>(call->data[0], call->data[1]);
    return 0;
}

int mix_on_gpu(const rigel_call *call) {
    operands all = {{}, call->count};
    std::copy(call->data, call->data + call->count, all.data);
    mix_kernel<<<1, 128, 0, call->stream>>>(all, *static_cast<const struct mix *>(call->arg));
    return 0;
}

int dawdle_on_gpu(const rigel_call *call) {
    dawdle_kernel<<<1, 1, 0, call->stream>>>(*static_cast<const int *>(call->arg));
    return 0;
}

int gate_waiter_on_gpu(const rigel_call *call) {
    int *gate;
    if (cudaHostGetDevicePointer(&gate, *static_cast<void *const *>(call->arg), 0) != cudaSuccess)
        return 1;
    gate_waiter_kernel<<<1, 1, 0, call->stream>>>(gate);
    return 0;
}

int failing_on_gpu(const rigel_call *) {
    return 7;
}

} // namespace

RIGEL_CUDA_BODY(fill_cuda, set_on_gpu<false>, set_kernel<false, uint32_t>);
RIGEL_CUDA_BODY(add_cuda, set_on_gpu<true>, set_kernel<true, uint32_t>);
RIGEL_CUDA_BODY(copy_cuda, copy_on_gpu, copy_kernel);
RIGEL_CUDA_BODY(mix_cuda, mix_on_gpu, mix_kernel);
RIGEL_CUDA_BODY(dawdle_cuda, dawdle_on_gpu, dawdle_kernel);
RIGEL_CUDA_BODY(gate_waiter_cuda, gate_waiter_on_gpu, gate_waiter_kernel);
RIGEL_CUDA_LIBRARY_BODY(failing_cuda, failing_on_gpu);
