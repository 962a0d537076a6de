/* The first bytes of a checkpoint, which HDF5 leaves to its user: a few lines of text with the
 * format's version, the file's length and a checksum of all that follows. They are checked before
 * HDF5 sees the file, since HDF5 can crash on one that is damaged. */
#ifndef RIGEL_STORE_HEADER_H
#define RIGEL_STORE_HEADER_H

#include <rigel.h>

#define FORMAT_VERSION 1
#define HEADER_BYTES 4096

/* The CRC-32 of some bytes that follow those whose CRC-32 is `crc`; 0 is that of none. */
uint32_t checksum_add(uint32_t crc, const void *bytes, size_t count);

/* The same, given the CRC-32 of the bytes that follow. */
uint32_t checksum_join(uint32_t crc, uint32_t next_crc, size_t count);

rigel_status header_write(int file, uint64_t length, uint32_t crc);

/* Reads the whole file, which has `length` bytes, and compares it with its header. */
rigel_status header_verify(int file, uint64_t length);

#endif
