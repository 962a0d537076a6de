/* Where a handle's copies are, and the program's requests to fetch or evict them.
 *
 * Any thread may call these. Rigel has the state, so an answer may be out of date as soon as it is
 * given. */
#ifndef RIGEL_STARPU_DATA_REPLICAS_H
#define RIGEL_STARPU_DATA_REPLICAS_H

#include "data/handle.h"

/* Starts the copies that a write-through mask asks for. */
void write_through(call_site site, rigel_handle handle, uint32_t mask);

#endif
