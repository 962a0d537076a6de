/* The CRC that programs use to compute footprints. Any thread may call these; there is no state. */
#include "base/layer.h"

uint32_t starpu_hash_crc32c_be_n(const void *input, size_t bytes, uint32_t crc) {
    const uint32_t castagnoli = 0x1edc6f41;
    for (size_t bit = 0; bit < 8 * bytes; bit++) {
        uint32_t incoming = (uint32_t)((const unsigned char *)input)[bit / 8] >> (7 - bit % 8);
        crc = crc << 1 ^ ((crc >> 31 ^ incoming) & 1) * castagnoli;
    }
    return crc;
}

uint32_t starpu_hash_crc32c_be(uint32_t input, uint32_t crc) {
    return starpu_hash_crc32c_be_n(&input, sizeof input, crc);
}

uint32_t starpu_hash_crc32c_be_ptr(void *input, uint32_t crc) {
    return starpu_hash_crc32c_be_n(&input, sizeof input, crc);
}

uint32_t starpu_hash_crc32c_string(const char *text, uint32_t crc) {
    return starpu_hash_crc32c_be_n(text, strlen(text), crc);
}
