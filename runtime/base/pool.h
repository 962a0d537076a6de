/* A pool holds zeroed objects that never move and are found by index, in chunks that are aligned to
 * cache lines. It has no lock: the owner serialises growth and lookup, and decides which objects
 * are free. Two helpers for plain arrays are here too. */
#ifndef RIGEL_BASE_POOL_H
#define RIGEL_BASE_POOL_H

#include "base/compiler.h"

#include <stdint.h>

#include <stdbool.h>

enum {
    POOL_CHUNK = 64 /* objects */
};

struct pool {
    size_t count;
    char **chunks;
    size_t chunk_room;
};

/* Adds POOL_CHUNK objects. */
bool pool_grow(struct pool *pool, size_t object_size);
void pool_free(struct pool *pool);

static inline void *pool_at(const struct pool *pool, size_t index, size_t object_size) {
    return pool->chunks[index / POOL_CHUNK] + index % POOL_CHUNK * object_size;
}

/* Makes `array`, which has `room` places of which `count` are used, hold one more. False if memory
 * runs out, and then nothing has changed. */
#define MAKE_ROOM(array, count, room) \
    ((count) < (room) || grow_array(&(array), &(room), sizeof *(array)))
bool grow_array(void *pointer, size_t *room, size_t element_size);

/* Like calloc, for types with line-aligned members. */
void *calloc_lines(size_t count, size_t size);

#endif
