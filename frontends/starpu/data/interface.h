/* A handle's interface, for the layer's own use. */
#ifndef RIGEL_STARPU_DATA_INTERFACE_H
#define RIGEL_STARPU_DATA_INTERFACE_H

#include "data/copies.h"
#include "data/managed.h"
#include "data/shapes.h"

/* In the running body, or else in main memory. */
void *local_interface(data_record *handle);

/* The interface in main memory, which is allocated now if need be. NULL, and Rigel's message, if
 * that fails. */
void *host_interface(data_record *handle);

/* The interface for one of Rigel's buffers, which may be made in `*shape`. */
static inline void *interface_for(data_record *handle, const rigel_buffer *buffer, int device,
                                  union shape *shape) {
    if (likely(buffer->ptr == handle->host_ptr && device < 0))
        return handle->main_interface;
    return handle->is_managed ? managed_interface(handle, node_of(device), buffer->ptr)
                              : shape_fill(handle, buffer, shape);
}

#endif
