/* Managed handles: sparse matrices, arrays with many gaps, and interfaces of the program's own.
 * Rigel decides when they move, and gives each one block on a device. The interface's
 * allocate_data_on_node divides that block up through starpu_malloc_on_node, and its copy methods
 * move the data. With a disk, one that has no home gets a block in main memory too, which Rigel may
 * spill.
 *
 * This runs on the program's threads, in bodies, and on Rigel's copy threads. The handle's lock
 * protects its `memories`, and is held while the operations allocate and free. Rigel may take a
 * block back whenever it is idle, so a new address means that the old allocation is gone. */
#ifndef RIGEL_STARPU_DATA_MANAGED_H
#define RIGEL_STARPU_DATA_MANAGED_H

#include "data/handle.h"

void managed_register(call_site site, data_record *handle, void *interface);

/* Describes to Rigel a piece whose interfaces a filter has filled. */
rigel_managed managed_describe_piece(call_site site, data_record *piece);

/* The interface on a node, with its arrays allocated; `block` is for a device. NULL, with Rigel's
 * message, if they cannot be. */
void *managed_interface(data_record *handle, unsigned node, void *block);

/* Frees the handle's memory on all nodes, once nothing uses it. */
void managed_end(data_record *handle);

#endif
