/* Copies public structs in and out. Each starts with its size, so that a program and the library
 * may come from different releases. */
#ifndef RIGEL_BASE_SIZED_H
#define RIGEL_BASE_SIZED_H

#include <rigel.h>

enum {
    LARGEST_STRUCT = 4096 /* a larger `size` is taken for uninitialised memory */
};

/* Copies the program's struct into ours. Fields that it lacks become zero; fields that we lack must
 * be zero, since ignoring them would change the program's meaning. */
rigel_status sized_read(void *ours, size_t our_size, const void *theirs, size_t their_size,
                        const char *type);

/* Like sized_read, for a struct whose `size` may be 0, which stands for the size that the header
 * gave. */
#define SIZED_READ(type, ours, given, header_size) \
    sized_read(ours, sizeof(type), given, (given)->size ? (given)->size : (header_size), #type)

/* Copies ours, which starts with a size_t `size`, into the program's. */
rigel_status sized_write(void *theirs, size_t their_size, const void *ours, size_t our_size);

#endif
