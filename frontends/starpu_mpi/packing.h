/* How data leaves a rank and enters another. */
#ifndef RIGEL_STARPU_MPI_PACKING_H
#define RIGEL_STARPU_MPI_PACKING_H

#include "layer.h"

/* Makes `carrier` travel by the handle's operations or datatype, unless Rigel knows its shape. */
void packing_attach(call_site site, starpu_data_handle_t handle, rigel_handle carrier);

/* Whether the handle has a value on this rank, once everything submitted has run. */
bool has_value(call_site site, starpu_data_handle_t handle);

/* Before a send. Data that nothing has written gets its reduction's neutral value, if it has one.
 */
void require_value(call_site site, starpu_data_handle_t handle);

#endif
