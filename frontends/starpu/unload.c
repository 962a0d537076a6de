/* Forgets the code of a library that is being unloaded, since the next plug-in may get the same
 * addresses. It runs on the thread that unloads the library, from the destructor in
 * starpu_rigel_unload.h. */
#include "data/registry.h"
#include "tasks/codelet_table.h"

void starpu_rigel_forget_library(const void *address) {
    if (layer.is_forked) /* the locks may belong to threads that this process does not have */
        return;
    struct loaded_library library = library_at(address);
    codelets_forget(library);
    handles_forget(library);
}
