#ifndef RIGEL_STARPU_INTERFACE_H
#define RIGEL_STARPU_INTERFACE_H

#include "data/handle.h"

/* In the running body, or else in main memory. */
void *local_interface(data_record *handle);

/* The interface in main memory, which is allocated now if need be. NULL, and Rigel's message, if
 * that fails. */
void *host_interface(data_record *handle);

#endif
