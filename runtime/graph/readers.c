#include "graph/readers.h"

static struct pool all;
struct readers_stock common_readers;

bool readers_grow(size_t count) {
    while (common_readers.count < count && pool_grow(&all, sizeof(struct readers)))
        for (size_t i = 1; i <= POOL_CHUNK; i++)
            readers_give_back(&common_readers,
                              pool_at(&all, all.count - i, sizeof(struct readers)));
    return common_readers.count >= count;
}

bool readers_restock(struct readers_stock *stock, size_t count) {
    while (stock->count > count)
        readers_give_back(&common_readers, readers_take(stock));
    while (stock->count < count && readers_reserve(1))
        readers_give_back(stock, readers_take(&common_readers));
    return stock->count == count;
}

void readers_close(void) {
    pool_free(&all);
    common_readers = (struct readers_stock){0};
}
