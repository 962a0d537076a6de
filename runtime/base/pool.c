#include "base/pool.h"

#include <stdlib.h>
#include <string.h>

void *calloc_lines(size_t count, size_t size) {
    size_t bytes = (count * size / CACHE_LINE + 1) * CACHE_LINE;
    void *memory = aligned_alloc(CACHE_LINE, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

bool pool_grow(struct pool *pool, size_t object_size) {
    size_t chunk_count = pool->count / POOL_CHUNK;
    if (chunk_count == pool->chunk_room) {
        size_t room = chunk_count ? 2 * chunk_count : 16;
        char **chunks = realloc(pool->chunks, room * sizeof *chunks);
        if (!chunks)
            return false;
        pool->chunks = chunks;
        pool->chunk_room = room;
    }
    pool->chunks[chunk_count] = calloc_lines(POOL_CHUNK, object_size);
    if (!pool->chunks[chunk_count])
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
