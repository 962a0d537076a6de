#ifndef RIGEL_STARPU_DATA_REPLICAS_H
#define RIGEL_STARPU_DATA_REPLICAS_H

#include "data/handle.h"

/* Starts the copies that a write-through mask asks for. */
void write_through(call_site site, rigel_handle handle, uint32_t mask);

#endif
