/* The `time_of` operation of struct driver. Only the device thread calls it, so it needs no
 * lock. */
#ifndef RIGEL_CUDA_CLOCK_H
#define RIGEL_CUDA_CLOCK_H

#include "device/device.h"

struct launch_time gpu_time_of(struct stream *stream, uint64_t ticket, bool wants_end);

#endif
