/* A library that used the layer is being unloaded: see starpu_rigel_unload.h. */
#include "data/registry.h"
#include "tasks/codelet_table.h"

void starpu_rigel_forget_library(const void *address) {
    if (layer.is_forked) /* the locks may belong to threads that this process does not have */
        return;
    struct loaded_library library = library_at(address);
    codelets_forget(library);
    handles_forget(library);
}
