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

/* host_interface for a body on a device that is to copy to or from main memory itself. It also
 * fails if that memory may be on the disk. */
void *host_interface_from_device(data_record *handle);

/* An interface of that shape with memory of its own on the node; NULL, with Rigel's message, if
 * there is no room. */
void *interface_allocate(const data_record *handle, const void *model, unsigned node);
void interface_free(const data_record *handle, void *interface, unsigned node);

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
