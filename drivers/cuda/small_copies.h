/* A small copy as a node of a chain, where it costs a tenth of the driver's own call. Tickets do
 * not go this way, since a kernel that writes one is no faster than the stream's own write. */
#ifndef RIGEL_DRIVERS_CUDA_SMALL_COPIES_H
#define RIGEL_DRIVERS_CUDA_SMALL_COPIES_H

#include "cuda/gpu.h"

/* Compiles the kernel. If that fails, no copy is ever added. For any thread that has entered the
 * device. */
void small_copies_load(struct gpu *gpu);

/* Sets `*is_added` if the stream has a backlog, and that has taken the copy. Host memory must be
 * pinned. For the device thread. */
rigel_status small_copies_add(struct stream *stream, const struct copy *copy, bool *is_added);

#endif
