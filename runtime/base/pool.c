#include "base/pool.h"

#include <stdlib.h>
#include <string.h>

void *calloc_lines(size_t count, size_t size) {
    size_t bytes = (count * size / CACHE_LINE + 1) * CACHE_LINE;
    void *memory = aligned_alloc(CACHE_LINE, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

bool grow_array(void *pointer, size_t *room, size_t element_size) {
    void *array;
    memcpy(&array, pointer, sizeof array);
    if (!(array = realloc(array, (2 * *room + 16) * element_size)))
        return false;
    memcpy(pointer, &array, sizeof array);
    *room = 2 * *room + 16;
    return true;
}

bool pool_grow(struct pool *pool, size_t object_size) {
    size_t chunk_count = pool->count / POOL_CHUNK;
    if (!MAKE_ROOM(pool->chunks, chunk_count, pool->chunk_room) ||
        !(pool->chunks[chunk_count] = calloc_lines(POOL_CHUNK, object_size)))
        return false;
    pool->count += POOL_CHUNK;
    return true;
}

void pool_free(struct pool *pool) {
    for (size_t i = 0; i < pool->count / POOL_CHUNK; i++)
        free(pool->chunks[i]);
    free(pool->chunks);
    *pool = (struct pool){0};
}
