/* CRC-32C, most significant bit first. Each call continues from `crc`. */
#include <starpu.h>

#ifndef RIGEL_STARPU_HASH_H
#define RIGEL_STARPU_HASH_H

STARPU_RIGEL_BEGIN

uint32_t starpu_hash_crc32c_be_n(const void *input, size_t bytes, uint32_t crc);
uint32_t starpu_hash_crc32c_be_ptr(void *input, uint32_t crc);
uint32_t starpu_hash_crc32c_be(uint32_t input, uint32_t crc);
uint32_t starpu_hash_crc32c_string(const char *text, uint32_t crc);

STARPU_RIGEL_END

#endif
