/* Registering handles, and the life of their records.
 *
 * Any thread may register. A record ends in a callback of Rigel's, on any thread, once nothing uses
 * the handle. One lock protects the lists of live and ended records. An ended record has NULL
 * `ops`, and is not reused for a while, so that a stale handle gets a report. */
#ifndef RIGEL_STARPU_DATA_REGISTRY_H
#define RIGEL_STARPU_DATA_REGISTRY_H

#include "base/loaded.h"
#include "data/handle.h"

/* Whether these are the layer's own operations for dense data or void handles. */
bool is_built_in_dense(const struct starpu_data_interface_ops *ops);

/* A record with room for its interfaces, which Rigel does not know yet. */
data_record *handle_new(struct starpu_data_interface_ops *ops, int home_node);
/* For a new record whose dense data Rigel cannot describe. Its interfaces start afresh. */
void handle_make_managed(data_record *handle);
/* Call once `rigel` is set. Lists the record as live, and has it ended with Rigel's handle, or
 * with its halo if that ends later. */
void handle_publish(data_record *handle);

/* The handles that are registered now, without their pieces. Free the array. */
rigel_handle *handles_list_roots(size_t *count);

/* For shutdown: the first submits the end of each handle that is still registered, and the second
 * frees the records once all have ended. */
void handles_abandon(call_site site);
void handles_close(void);

/* Marks the handles that point to the library's code, which is about to be unloaded. */
void handles_forget(struct loaded_library library);

#endif
