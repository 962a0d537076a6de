/* How the program's allocations on a device come out of a handle's block. */
#ifndef RIGEL_STARPU_DATA_MEMORY_H
#define RIGEL_STARPU_DATA_MEMORY_H

#include "base/layer.h"

enum {
    DEVICE_ALIGNMENT = 256
};

/* What is left of a handle's block on a device. */
struct arena {
    unsigned node;
    char *next;
    size_t left;
};

/* Has this thread's starpu_malloc_on_node take from that block first, until called with NULL. */
void memory_set_arena(struct arena *arena);

/* Frees the device memory that the program has not. */
void memory_close(void);

#endif
