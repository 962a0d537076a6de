/* Names an address in the executable or in a library so that another process can find it, although
 * the loader puts those files elsewhere each time. A file goes by its fingerprint, which a rebuild
 * changes: a checksum of its build id, or of all its bytes if it has none. Any thread. */
#ifndef RIGEL_TASKFILE_BINARIES_H
#define RIGEL_TASKFILE_BINARIES_H

#include <stdbool.h>
#include <stdint.h>

struct binary_place {
    uint64_t fingerprint;
    uint64_t offset;
};

uint64_t binaries_executable(void);

/* False if no loaded file has the address. */
bool binaries_locate(uintptr_t address, struct binary_place *place);

/* The address in this process, or 0 if no such file is loaded. */
uintptr_t binaries_resolve(struct binary_place place);

#endif
