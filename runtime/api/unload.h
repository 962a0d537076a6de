/* What Rigel does when a library that it has pointers into is unloaded. */
#ifndef RIGEL_API_UNLOAD_H
#define RIGEL_API_UNLOAD_H

#include "base/loader.h"

/* Finishes the library's work, which it may mean to wait for in a later destructor, or not at all.
 * Work that only the program can unblock fails instead. Then forgets the library. No lock held. */
void unload_library(struct loaded_range range);

#endif
