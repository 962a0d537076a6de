/* Compiled many ways, each time with another NAME. */
#include <rigel/cuda.h>

static __global__ void increment(uint32_t *x, size_t count) {
    for (size_t i = threadIdx.x; i < count; i += blockDim.x)
        x[i]++;
}

static int launch(const rigel_call *call) {
    increment<<<1, 64, 0, call->stream>>>(static_cast<uint32_t *>(call->data[0].ptr),
                                          call->data[0].nx);
    return 0;
}

#define EXPANDED_BODY(name) RIGEL_CUDA_BODY(name, launch, increment)
EXPANDED_BODY(NAME);
