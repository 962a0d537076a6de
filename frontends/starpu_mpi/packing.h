/* Packs data whose layout Rigel does not know, by the MPI datatype that the program registered or
 * else by the interface's own operations. It also checks that data to be sent has a value.
 *
 * Any thread may call these. The packing itself runs on librigel-mpi's progress thread. A mutex
 * covers the table of datatypes, and is never held while the program's functions run. */
#ifndef RIGEL_STARPU_MPI_PACKING_H
#define RIGEL_STARPU_MPI_PACKING_H

#include "layer.h"

/* Makes `carrier`, which is the handle's Rigel handle or a proxy for it, travel packed. It does
 * nothing if Rigel knows the data's shape on every rank. */
void packing_attach(call_site site, starpu_data_handle_t handle, rigel_handle carrier);

/* Whether the handle has a value on this rank, once everything submitted has run. */
bool has_value(call_site site, starpu_data_handle_t handle);

/* Call this before a send. Data that nothing has written gets its reduction's neutral value. If it
 * has no reduction, the program ends. */
void require_value(call_site site, starpu_data_handle_t handle);

#endif
