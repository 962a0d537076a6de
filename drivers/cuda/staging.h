/* Copies between pageable memory and a GPU, through pinned buffers of Rigel's own.
 *
 * The driver also stages such copies, but on one thread, at a sixth of the bus's rate. Pinning the
 * program's memory instead would go stale when the program remaps those pages, and make its own
 * copies and cudaHostRegister calls fail. */
#ifndef RIGEL_DRIVERS_CUDA_STAGING_H
#define RIGEL_DRIVERS_CUDA_STAGING_H

#include "cuda/api.h"
#include "device/device.h"

/* One lane's buffers and helper threads. */
struct staging;

/* Returns NULL on failure, which leaves the copies to the driver. Opening and closing need the
 * GPU's context to be current. */
struct staging *staging_open(void);
void staging_close(struct staging *staging);

/* Whether a copy is large enough to gain, and has a dense end on the device. */
bool staging_suits(const struct copy *copy);

/* Only the lane's copy thread calls this. On return the pageable memory is no longer needed, and
 * what remains of the copy is queued on `stream`. */
CUresult staging_copy(struct staging *staging, const struct device *device, CUstream stream,
                      const struct copy *copy);

#endif
