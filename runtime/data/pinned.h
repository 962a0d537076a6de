/* The host memory that the program has asked to have pinned, with rigel_alloc or rigel_pin. The
 * memory outlives the runtime, though its pinning does not. Any thread may call these; a mutex of
 * their own guards the list. */
#ifndef RIGEL_DATA_PINNED_H
#define RIGEL_DATA_PINNED_H

#include "data/handle.h"

rigel_status pinned_allocate(void **ptr, size_t bytes);
rigel_status pinned_free(void *ptr);
rigel_status pinned_pin(void *ptr, size_t bytes);
rigel_status pinned_unpin(void *ptr);

/* Counts a handle that is registered (`comes`) or destroyed. rigel_free is put off until no handle
 * lies in the memory. No lock held. */
void pinned_count_user(const struct handle *handle, bool comes);

/* Must be called before the devices close. */
void pinned_unpin_all(void);

#endif
