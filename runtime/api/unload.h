/* What Rigel does when a library that it has pointers into is unloaded. It runs on the thread that
 * calls dlclose, while the library's code is still there, and leaves no way to call that code. */
#ifndef RIGEL_API_UNLOAD_H
#define RIGEL_API_UNLOAD_H

#include "base/loader.h"

/* Waits for the library's tasks and callbacks, since the library may wait for them only in a later
 * destructor, or not at all. Work that only the program can unblock will fail instead. Then forgets
 * the library. No lock held. */
void unload_library(struct loaded_range range);

#endif
