/* Host memory that the program asks for. It outlives the runtime; only its pinning does not. */
#ifndef RIGEL_DATA_PINNED_H
#define RIGEL_DATA_PINNED_H

#include <rigel.h>

rigel_status pinned_allocate(void **ptr, size_t bytes);
rigel_status pinned_free(void *ptr);

/* Before the devices close. */
void pinned_unpin_all(void);

#endif
