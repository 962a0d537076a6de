/* Quick hashes, for tables and for comparing values between processes. They have no random seed, so
 * all processes get the same results. They are not cryptographic. */
#ifndef RIGEL_COMMON_HASH_H
#define RIGEL_COMMON_HASH_H

#include <stdint.h>
#include <string.h>

/* 2^64 divided by the golden ratio: its multiples spread evenly. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15U

/* Adds a value to a running hash. The order of the values counts. */
static inline uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * HASH_MULTIPLIER;
    return (hash ^ hash >> 29) + 1;
}

/* Adds bytes to a running hash, eight at a time. */
static inline uint64_t mix_bytes(uint64_t hash, const void *bytes, size_t count) {
    const unsigned char *next = bytes;
    uint64_t word;
    for (; count >= sizeof word; next += sizeof word, count -= sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    for (word = count; count > 0;)
        word = word << 8 | next[--count];
    return mix(hash, word);
}

/* The bucket, among `count`, for a key or a hash. It comes from the top bits of the product, since
 * only those depend on every bit of the key. */
static inline size_t bucket_index(uint64_t key, size_t count) {
    return (key * HASH_MULTIPLIER >> 32) * count >> 32;
}

#endif
