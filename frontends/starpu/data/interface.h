/* Finding the interface struct that describes a handle on a node, and the calls that go through it,
 * such as packing.
 *
 * Any thread may ask. Inside a body, the answer for a plain handle is the struct that the task's
 * function was given. Elsewhere it is the handle's slot for that node, which is brought up to date
 * under the handle's lock. */
#ifndef RIGEL_STARPU_DATA_INTERFACE_H
#define RIGEL_STARPU_DATA_INTERFACE_H

#include "data/copies.h"
#include "data/managed.h"
#include "data/shapes.h"

/* The interface on the node where the running body has the handle, or else in main memory. */
void *local_interface(data_record *handle);

/* The interface in main memory, where the data is allocated now if need be. NULL, with Rigel's
 * message, if that fails. */
void *host_interface(data_record *handle);

/* The interface for one of Rigel's buffers. It may be built in `*shape`. NULL, with Rigel's
 * message, if a managed handle cannot be allocated. */
static inline void *interface_for(data_record *handle, const rigel_buffer *buffer, int device,
                                  union shape *shape) {
    if (likely(buffer->ptr == handle->host_ptr && device < 0))
        return handle->main_interface;
    return handle->is_managed ? managed_interface(handle, node_of(device), buffer->ptr)
                              : shape_fill(handle, buffer, shape);
}

#endif
