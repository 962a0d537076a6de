/* The libraries of the process, any of which may be a plug-in that is unloaded later. */
#ifndef RIGEL_STARPU_BASE_LOADED_H
#define RIGEL_STARPU_BASE_LOADED_H

#include "base/layer.h"

struct loaded_library {
    uintptr_t start, end;
    uint64_t next_unload; /* the number that the next unload of any library gets, from 1 */
};

/* The one that has this address. Empty for the executable, which is never unloaded. */
struct loaded_library library_at(const void *address);

static inline bool library_has(struct loaded_library library, uintptr_t address) {
    return address >= library.start && address < library.end;
}

/* Whether the unload of that number has happened; false for 0. A library's destructors also run at
 * exit, and then its code stays. */
bool unload_has_happened(uint64_t number);

#endif
