/* The `load_merges` and `reduce` operations of struct driver. The kernels are PTX text that the
 * CUDA driver compiles, so that the library builds without nvcc and fits any card. */
#ifndef RIGEL_DRIVERS_CUDA_REDUCE_H
#define RIGEL_DRIVERS_CUDA_REDUCE_H

#include "device/device.h"

rigel_status gpu_load_merges(struct device *device, rigel_type type);
rigel_status gpu_reduce(struct stream *stream, const struct reduce *step);

#endif
