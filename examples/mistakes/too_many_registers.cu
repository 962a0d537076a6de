/* Launches 1,024 threads a block of a kernel that needs more than 64 registers a thread. */
#include "mistake.h"

#include <rigel/cuda.h>

static __global__ void heavy_kernel(volatile float *x) {
    float live[100];
#pragma unroll
    for (int i = 0; i < 100; i++)
        live[i] = x[i];
#pragma unroll
    for (int i = 0; i < 100; i++)
        x[i] = live[99 - i];
}

static int launch(const rigel_call *call) {
    heavy_kernel<<<1, 1024, 0, call->stream>>>(static_cast<float *>(call->data[0].ptr));
    return 0;
}

RIGEL_CUDA_BODY(heavy_cuda, launch, heavy_kernel);

int main() {
    check(rigel_init(NULL));
    need_gpu();
    rigel_codelet heavy = {};
    heavy.name = "heavy";
    heavy.cuda = &heavy_cuda;
    float x[100] = {};
    rigel_handle h;
    check(rigel_register_vector(&h, "x", x, 100, sizeof *x));
    check(rigel_submit(&heavy, .data = {RIGEL_RW(h)}));
    check(rigel_unregister(h));
    check(rigel_shutdown());
}
