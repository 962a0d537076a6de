/* Pinned host memory: what the program asks for, which outlives the runtime though its pinning does
 * not, and the buffers of handles that keep moving. */
#ifndef RIGEL_DATA_PINNED_H
#define RIGEL_DATA_PINNED_H

#include "data/handle.h"

rigel_status pinned_allocate(void **ptr, size_t bytes);
rigel_status pinned_free(void *ptr);

/* As a handle comes or goes: a free waits for all that lie in its memory. No lock held. */
void pinned_count_user(const struct handle *handle, bool comes);

/* Pins the host memory of a large handle that is being copied again, once. For a lane's thread. */
void pinned_consider(struct handle *handle, struct device *device);

/* A hung device, for which unpinning the handle would wait; or NULL. Memory that the program freed
 * while it was still pinned would give CUDA the wrong pages later. */
const struct device *pinned_obstacle(const struct handle *handle);

/* Undoes pinned_consider. */
void pinned_forget(struct handle *handle);

/* The same for a handle that lives on, and that nothing is copying. False after an obstacle. */
bool pinned_undo(struct handle *handle);

/* Before the devices close. */
void pinned_unpin_all(void);

#endif
