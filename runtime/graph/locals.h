/* The values of rigel_get_local, such as library handles, which each worker makes once and keeps.
 * Only a worker's own thread adds to its list. The list has a lock because a thread that unloads a
 * library removes values. */
#ifndef RIGEL_GRAPH_LOCALS_H
#define RIGEL_GRAPH_LOCALS_H

#include "base/loader.h"

#include <rigel.h>

rigel_status locals_open(void);

/* How many values the worker has made. A task during which this grew took unusually long. */
size_t locals_made_by(int worker);

/* Destroys the worker's values. For a stream's worker, call it on the device thread. */
void locals_destroy(int worker);
/* Drops the values whose destroy functions are all in a library that is being unloaded. Such a
 * function is called only if the library's tasks `are_idle`; otherwise the value leaks. */
void locals_forget(struct loaded_range range, bool are_idle);

#endif
