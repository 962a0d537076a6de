/* starpu_malloc and its relatives: memory that the program asks for, on the host and on devices.
 *
 * Any thread may call them. One lock protects the tables of allocations and the counts of bytes,
 * and is never held across a call of Rigel's. The arena is thread-local. */
#ifndef RIGEL_STARPU_DATA_MEMORY_H
#define RIGEL_STARPU_DATA_MEMORY_H

#include "base/layer.h"

enum {
    DEVICE_ALIGNMENT = 256
};

/* What is left of a managed handle's block on a node. */
struct arena {
    unsigned node;
    char *next;
    size_t left;
    size_t least; /* a smaller allocation is made elsewhere */
};

/* Makes this thread's starpu_malloc_on_node take from the arena first, until this is called with
 * NULL. */
void memory_set_arena(struct arena *arena);

/* Whether Rigel has a folder for the data that it allocates. */
bool can_spill(void);

/* Frees the device memory that the program has not freed, at shutdown. */
void memory_close(void);

#endif
