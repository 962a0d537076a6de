/* Interfaces of the program's own. Rigel gives such a handle one block on each device, and the
 * program's allocate_data_on_node carves that up through starpu_malloc_on_node. */
#ifndef RIGEL_STARPU_DATA_MANAGED_H
#define RIGEL_STARPU_DATA_MANAGED_H

#include "data/handle.h"

void managed_register(call_site site, data_record *handle, void *interface);

/* For a piece whose interfaces a filter has filled. */
rigel_managed managed_describe_piece(call_site site, data_record *piece);

/* The interface on a node, with memory behind it. NULL, and Rigel's message, if there is none. */
void *managed_interface(data_record *handle, unsigned node, void *block);

void managed_end(data_record *handle);

#endif
