#include "check.h"

#include <rigel/cuda.h>

static constexpr unsigned THREADS = 256;

/* Each thread moves 16 bytes; the first also does the few elements around the aligned part. */
static __global__ void scale_kernel(float *x, size_t head, size_t quads, size_t count,
                                    float factor) {
    size_t i = blockIdx.x * static_cast<size_t>(THREADS) + threadIdx.x;
    if (i < quads) {
        float4 *quad = reinterpret_cast<float4 *>(x + head) + i;
        float4 value = *quad;
        *quad = make_float4(value.x * factor, value.y * factor, value.z * factor, value.w * factor);
    }
    if (i == 0) {
        for (size_t j = 0; j < head; j++)
            x[j] *= factor;
        for (size_t j = head + 4 * quads; j < count; j++)
            x[j] *= factor;
    }
}

static int scale_on_gpu(const rigel_described_call *call) {
    if (int misuse = vector_scale_check(call->data, call->count, call->arg_size))
        return misuse;
    float *x = static_cast<float *>(call->data[0].ptr);
    size_t count = call->data[0].nx;
    size_t head = -reinterpret_cast<uintptr_t>(x) % sizeof(float4) / sizeof(float);
    head = head < count ? head : count;
    size_t quads = (count - head) / 4;
    return rigel_launch(call, scale_kernel, {quads / THREADS + 1, THREADS}, x, head, quads, count,
                        *static_cast<const float *>(call->arg));
}

RIGEL_CUDA_DESCRIBED_BODY(vector_scale_cuda, scale_on_gpu, scale_kernel);
