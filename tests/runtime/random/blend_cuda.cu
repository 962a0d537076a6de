#include "blend.h"

#include <rigel/cuda.h>

#include <algorithm>

namespace {

struct operands {
    rigel_buffer data[MIX_MOST];
    size_t count;
};

/* One block. It lingers before it reads, so that a missing wait between streams has time to show.
 */
__global__ void blend_kernel(operands all, struct mix mix) {
    __shared__ uint32_t digest;
    if (threadIdx.x == 0)
        digest = 0;
    blend_fill_scratch(all.data, all.count, &mix, threadIdx.x, blockDim.x);
    __nanosleep(mix.salt % 4 == 0 ? mix.salt % 200000 : 0);
    __syncthreads();
    atomicAdd(&digest, blend_digest(all.data, all.count, &mix, threadIdx.x, blockDim.x));
    __syncthreads();
    blend_write(all.data, all.count, &mix, digest, threadIdx.x, blockDim.x);
}

int blend_on_gpu(const rigel_call *call) {
    operands all = {{}, call->count};
    std::copy(call->data, call->data + call->count, all.data);
    const auto *argument = static_cast<const struct mix *>(call->arg);
    blend_kernel<<<1, 128, 0, call->stream>>>(all, *argument);
    return argument->salt == FAILING_SALT;
}

int describe_blend(const rigel_described_call *call) {
    operands all = {{}, call->count};
    std::copy(call->data, call->data + call->count, all.data);
    const auto *argument = static_cast<const struct mix *>(call->arg);
    return rigel_launch(call, blend_kernel, {1, 128}, all, *argument) ||
           argument->salt == FAILING_SALT;
}

} // namespace

RIGEL_CUDA_BODY(blend_cuda, blend_on_gpu, blend_kernel);
RIGEL_CUDA_DESCRIBED_BODY(described_blend_cuda, describe_blend, blend_kernel);
