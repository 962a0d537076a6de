/* The counter that the readers of one version of a handle share, and the pool of such counters.
 *
 * The readers count down from zero as they finish, in order_release and without a lock. The next
 * writer closes the counter, in close_readers of order.c: it sets `closer`, and then adds the
 * number of readers. Whoever brings the counter back to zero releases the closer. Both sides use
 * acquire-release read-modify-writes, so the last reader sees `closer`, and the writer sees what
 * all the readers did.
 *
 * The pool needs the graph lock. Each shard has a stock of its own, under its lock, and counters
 * pass freely between them. One in stock stands at zero. */
#ifndef RIGEL_GRAPH_READERS_H
#define RIGEL_GRAPH_READERS_H

#include "base/pool.h"

struct readers {
    LINE_ALIGNED _Atomic int64_t outstanding;
    struct task *closer;
    union { /* graph lock */
        struct readers *next_free;
        struct task *marked_reader; /* this and `mark`: see search.h */
    };
    uint64_t mark;
};

struct readers_stock {
    struct readers *first;
    size_t count;
};

extern struct readers_stock common_readers; /* for whoever has the graph lock */

/* Adds to the common stock until it has `count`. */
bool readers_grow(size_t count);
/* Moves counters between the common stock and another, until that has `count`. */
bool readers_restock(struct readers_stock *stock, size_t count);
void readers_close(void);

/* Makes sure that `count` can be taken from the common stock, so that inserting a node cannot fail
 * halfway. */
static inline bool readers_reserve(size_t count) {
    return likely(common_readers.count >= count) || readers_grow(count);
}

static inline struct readers *readers_take(struct readers_stock *stock) {
    struct readers *readers = stock->first;
    stock->first = readers->next_free;
    stock->count--;
    readers->closer = NULL;
    return readers;
}

static inline void readers_give_back(struct readers_stock *stock, struct readers *readers) {
    readers->next_free = stock->first;
    stock->first = readers;
    stock->count++;
}

#endif
