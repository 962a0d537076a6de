/* Takes the launches that bodies describe. It finds each kernel's function, checks the arguments,
 * and gives the launch to the graph that is being built, or else to the task's stream. For the
 * device thread. */
#ifndef RIGEL_DRIVERS_CUDA_DESCRIBED_H
#define RIGEL_DRIVERS_CUDA_DESCRIBED_H

#include "cuda/gpu.h"

rigel_status gpu_describe(struct device *device, const rigel_cuda_body *cuda,
                          const rigel_launch_description *launch, int *cuda_error);

/* Forgets every kernel. */
void described_clear(struct gpu *gpu);

#endif
