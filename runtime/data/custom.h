/* Layouts of the program's own. On a device, all of a handle's arrays share one block. */
#ifndef RIGEL_DATA_CUSTOM_H
#define RIGEL_DATA_CUSTOM_H

#include "data/shape.h"

#include <rigel/ext.h>

/* One allocation, with what its pointers point to. */
struct custom {
    rigel_managed managed; /* if its `copy` is set, nothing else here but `bytes` is */
    rigel_layout layout;
    atomic_bool is_unloaded; /* the library that has `layout.used`, so whole arrays are copied */
    size_t bytes;            /* of a block */
    size_t stride;           /* between descriptors */
    char *descriptors;       /* as registered, then one for each device */
};

/* Checks and copies a layout. `*own_host` gets a descriptor with its arrays in one allocation if
 * the program's has no arrays, and otherwise NULL. */
rigel_status custom_new(const rigel_layout *layout, const void *descriptor, struct custom **custom,
                        void **own_host);

/* The same for a layout that a front end manages, with the shape that its handle gets. */
rigel_status custom_new_managed(const rigel_managed *managed, size_t size, struct custom **custom,
                                rigel_buffer *shape);

char *custom_array(const void *descriptor, const rigel_array *array);
void custom_set_array(void *descriptor, const rigel_array *array, const char *ptr);

/* All of a descriptor but its pointers to arrays. */
void custom_copy_fields(const rigel_layout *layout, void *to, const void *from);

/* Points the descriptor at its arrays, as they lie in one block at `memory`. */
void custom_lay_out(const rigel_layout *layout, void *descriptor, const char *memory);

#endif
