#include "flawed.h"

#include <rigel/cuda.h>

namespace {

__global__ void twice_kernel(rigel_buffer in, rigel_buffer out, struct plan plan) {
    write_twice(&in, &out, plan, true);
}

__global__ void ramp_kernel(rigel_buffer out) {
    write_ramp(&out);
}

/* `rounds` is 0 at run time, but the compiler must keep all the lanes live for it. */
__global__ void heavy_kernel(rigel_buffer out, uint32_t value, uint32_t rounds) {
    constexpr int LANES = 100;
    size_t index = blockIdx.x * static_cast<size_t>(blockDim.x) + threadIdx.x;
    if (index >= length_of(&out))
        return;
    uint32_t lanes[LANES];
#pragma unroll
    for (int i = 0; i < LANES; i++)
        lanes[i] = scramble(value, i, index);
#pragma unroll 1
    for (uint32_t round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            lanes[i] = lanes[i] * lanes[(i + 1) % LANES] + lanes[(i + 37) % LANES];
        value += lanes[LANES - 1];
    }
    *element_of(&out, index) = value;
}

__device__ uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void wild_kernel(rigel_buffer data, struct wild_plan plan, volatile uint32_t *nowhere) {
    for (uint64_t start = nanoseconds(); nanoseconds() - start < plan.milliseconds * 1000000ULL;)
        __nanosleep(10000);
    if (plan.faults)
        *nowhere = 1;
    for (size_t i = 0; i < length_of(&data); i++)
        ++*element_of(&data, i);
}

int twice_on_gpu(const rigel_call *call) {
    twice_kernel<<<1, 1, 0, call->stream>>>(call->data[0], call->data[1],
                                            *static_cast<const struct plan *>(call->arg));
    return 0;
}

int ramp_on_gpu(const rigel_call *call) {
    ramp_kernel<<<1, 1, 0, call->stream>>>(call->data[0]);
    return 0;
}

int heavy_on_gpu(const rigel_call *call) {
    const auto *asked = static_cast<const struct shape *>(call->arg);
    size_t items = length_of(call->data);
    if (asked->recovers) {
        heavy_kernel<<<1, 1024, 0, call->stream>>>(call->data[0], 0, 0);
        if (cudaGetLastError() == cudaSuccess)
            return 1;
    }
    rigel_launch_shape shape =
        asked->threads
            ? rigel_launch_shape{static_cast<unsigned>(items / asked->threads + 1), asked->threads}
            : rigel_cuda_shape(heavy_kernel, items, asked->shared_bytes);
    heavy_kernel<<<shape.blocks, shape.threads, asked->shared_bytes, call->stream>>>(
        call->data[0], asked->value, 0);
    return asked->returns_error ? cudaGetLastError() : 0;
}

int wild_on_gpu(const rigel_call *call) {
    static cudaStream_t own;
    const auto *plan = static_cast<const struct wild_plan *>(call->arg);
    if (plan->stream == OWN_STREAM && !own &&
        cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking) != cudaSuccess)
        return 1;
    cudaStream_t streams[] = {call->stream, nullptr, own};
    wild_kernel<<<1, 1, 0, streams[plan->stream]>>>(call->data[0], *plan, nullptr);
    return 0;
}

} // namespace

RIGEL_CUDA_BODY(twice_cuda, twice_on_gpu, twice_kernel);
RIGEL_CUDA_BODY(ramp_cuda, ramp_on_gpu, ramp_kernel);
RIGEL_CUDA_BODY(heavy_cuda, heavy_on_gpu, heavy_kernel);
RIGEL_CUDA_BODY(wild_cuda, wild_on_gpu, wild_kernel);
