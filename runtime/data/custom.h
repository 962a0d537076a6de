/* Layouts of the program's own: a descriptor that points to arrays, or a managed layout, which a
 * front end copies itself. On a device, all of a handle's arrays share one block. A layout is fixed
 * once it is registered, so any thread may read it without a lock. */
#ifndef RIGEL_DATA_CUSTOM_H
#define RIGEL_DATA_CUSTOM_H

#include "data/shape.h"

#include <rigel/ext.h>

enum {
    ARRAY_ALIGNMENT = 256 /* as cudaMalloc gives */
};

/* A layout, in one allocation with all that its pointers point to. */
struct custom {
    rigel_managed managed; /* if its `copy` is set, only this and `bytes` are used */
    rigel_layout layout;
    atomic_bool is_unloaded; /* `layout.used` was unloaded, so whole arrays are copied */
    size_t bytes;            /* of a block */
    size_t stride;           /* between descriptors */
    char *descriptors;       /* as registered, then one for each device */
    void *host_arrays;       /* if Rigel allocates them: see host_memory.h */
};

/* Checks and copies a layout. `*own_host` gets a copy of the descriptor if that has no arrays, and
 * otherwise NULL. */
rigel_status custom_new(const rigel_layout *layout, const void *descriptor, struct custom **custom,
                        void **own_host);

/* Checks and copies a layout that a front end manages, and gives the shape for its handle. */
rigel_status custom_new_managed(const rigel_managed *managed, size_t size, struct custom **custom,
                                rigel_buffer *shape);

char *custom_array(const void *descriptor, const rigel_array *array);
void custom_set_array(void *descriptor, const rigel_array *array, const char *ptr);

/* Copies all of a descriptor but its pointers to arrays. */
void custom_copy_fields(const rigel_layout *layout, void *to, const void *from);

/* Points the descriptor at its arrays, as they lie in one block at `memory`. */
void custom_lay_out(const rigel_layout *layout, void *descriptor, const char *memory);

#endif
