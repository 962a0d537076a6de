#include "graph/readers.h"

struct readers_pool readers_pool;

bool readers_grow(size_t count) {
    struct pool *all = &readers_pool.all;
    while (readers_pool.free_count < count && pool_grow(all, sizeof(struct readers)))
        for (size_t i = 1; i <= POOL_CHUNK; i++)
            readers_give_back(pool_at(all, all->count - i, sizeof(struct readers)));
    return readers_pool.free_count >= count;
}

void readers_close(void) {
    pool_free(&readers_pool.all);
    readers_pool = (struct readers_pool){0};
}
