/* A kernel writes through a pointer that leads nowhere. */
#include "mistake.h"

#include <rigel/cuda.h>

static __global__ void scatter_kernel(int *target) {
    *target = 1;
}

static int launch(const rigel_call *call) {
    scatter_kernel<<<1, 1, 0, call->stream>>>(nullptr);
    return 0;
}

RIGEL_CUDA_BODY(scatter_cuda, launch, scatter_kernel);

int main() {
    check(rigel_init(NULL));
    need_gpu();
    rigel_codelet scatter = {};
    scatter.name = "scatter";
    scatter.cuda = &scatter_cuda;
    check(rigel_submit(&scatter));
    check(rigel_wait_all());
    check(rigel_shutdown());
}
