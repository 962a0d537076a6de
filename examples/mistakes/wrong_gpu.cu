/* Built for sm_80 alone, and given an sm_90 device. That is simulated, so any machine shows it. */
#include "mistake.h"

#include <rigel/cuda.h>

static __global__ void step_kernel() {
}

static int launch(const rigel_call *call) {
    step_kernel<<<1, 1, 0, call->stream>>>();
    return 0;
}

RIGEL_CUDA_BODY(step_cuda, launch, step_kernel);

int main() {
    rigel_config config = {};
    config.cuda_count = RIGEL_NONE;
    config.sim = "sm_90:1M";
    check(rigel_init(&config));
    rigel_codelet step = {};
    step.name = "step";
    step.cuda = &step_cuda;
    check(rigel_submit(&step));
    check(rigel_shutdown());
}
