/* The counter that the readers of one version of a handle share, and the pool of such counters.
 *
 * The readers count down from zero as they finish, in order_release and without a lock. The next
 * writer closes the counter, in close_readers of order.c: it sets `closer`, and then adds the
 * number of readers. Whoever brings the counter back to zero releases the closer. Both sides use
 * acquire-release read-modify-writes, so the last reader sees `closer`, and the writer sees what
 * all the readers did.
 *
 * The pool needs the graph lock. A counter in it stands at zero. */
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

extern struct readers_pool {
    struct pool all;
    struct readers *free;
    size_t free_count;
} readers_pool;

bool readers_grow(size_t count);
void readers_close(void);

/* Makes sure that `count` can be taken, so that inserting a node cannot fail halfway. */
static inline bool readers_stock(size_t count) {
    return likely(readers_pool.free_count >= count) || readers_grow(count);
}

static inline struct readers *readers_take(void) {
    struct readers *readers = readers_pool.free;
    readers_pool.free = readers->next_free;
    readers_pool.free_count--;
    readers->closer = NULL;
    return readers;
}

static inline void readers_give_back(struct readers *readers) {
    readers->next_free = readers_pool.free;
    readers_pool.free = readers;
    readers_pool.free_count++;
}

#endif
