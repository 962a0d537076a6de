#ifndef RIGEL_STARPU_DATA_REGISTRY_H
#define RIGEL_STARPU_DATA_REGISTRY_H

#include "base/loaded.h"
#include "data/handle.h"

/* A record with room for its interfaces. Once Rigel knows it, handle_publish has it freed in time.
 */
data_record *handle_new(struct starpu_data_interface_ops *ops, int home_node);
void handle_publish(data_record *handle);

/* Submits the end of each handle that is still registered. */
void handles_abandon(call_site site);
void handles_close(void);

/* Marks the handles that point to the library's code, which is about to be unloaded. */
void handles_forget(struct loaded_library library);

#endif
