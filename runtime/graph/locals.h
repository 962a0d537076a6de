/* The values of rigel_get_local. */
#ifndef RIGEL_GRAPH_LOCALS_H
#define RIGEL_GRAPH_LOCALS_H

#include "base/loader.h"

#include <rigel.h>

rigel_status locals_open(void);

/* A task that made one took unusually long. */
size_t locals_made_by(int worker);

/* For a stream's worker, call it on the device's thread. */
void locals_destroy(int worker);
/* Ends the values that only a library that is being unloaded can destroy. Unless its tasks
 * `are_idle`, that is left undone. */
void locals_forget(struct loaded_range range, bool are_idle);

#endif
