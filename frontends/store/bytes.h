/* Moving bytes between files and buffers. In a file a buffer's rows have no gaps, and a position in
 * a buffer is counted as if it had none either. */
#ifndef RIGEL_STORE_BYTES_H
#define RIGEL_STORE_BYTES_H

#include <rigel.h>

/* Small enough to stay in a core's cache between the checksum and the system call. */
#define CHUNK_BYTES ((size_t)512 << 10)

/* All `count` bytes, or a failure with its reason. */
rigel_status bytes_read(int file, uint64_t offset, void *bytes, size_t count);
rigel_status bytes_write(int file, uint64_t offset, const void *bytes, size_t count);

bool bytes_are_dense(const rigel_buffer *buffer);

/* Copy `count` bytes out of the buffer or into it, from the position `start`. */
void bytes_gather(const rigel_buffer *buffer, size_t start, char *to, size_t count);
void bytes_scatter(const rigel_buffer *buffer, size_t start, const char *from, size_t count);

/* The pointer that a custom layout's descriptor has for an array. */
void *bytes_of_array(const void *descriptor, rigel_array array);

#endif
