/* Finding the library that an address belongs to, and whether it has been unloaded. The layer keeps
 * pointers to the program's functions, which may be in a plug-in.
 *
 * Any thread may ask. The dynamic loader has the state, and numbers the unloads of the process. */
#ifndef RIGEL_STARPU_BASE_LOADED_H
#define RIGEL_STARPU_BASE_LOADED_H

#include "base/layer.h"

struct loaded_library {
    uintptr_t start, end;
    uint64_t next_unload; /* the number that the next unload of any library gets, from 1 */
};

/* The library that has this address. The range is empty for the executable, which is never
 * unloaded. */
struct loaded_library library_at(const void *address);

static inline bool library_has(struct loaded_library library, uintptr_t address) {
    return address >= library.start && address < library.end;
}

/* Whether the unload of that number has happened; false for 0. A destructor alone does not prove
 * it: destructors also run at exit, and then the library's code stays in memory. */
bool unload_has_happened(uint64_t number);

#endif
