#include "graph/shard.h"

enum {
    SERIALS_AT_ONCE = 16384,
    READERS_AT_ONCE = 64,
    MOST_CREDIT = 256
};

/* The graph lock voids the serials that a shard has not used. So all that is submitted after a call
 * under that lock has a higher serial than all that was submitted before it. */
bool shard_open(struct shard *shard) {
    assert_held(&graph.lock);
    assert_held(&shard->lock);
    size_t readers = MIN(MAX(shard->readers.count, READERS_AT_ONCE), (size_t)16 * READERS_AT_ONCE);
    if (!graph.accepting || !readers_restock(&shard->readers, readers))
        return false;
    if (shard->last_serial == shard->serial_limit) {
        shard->last_serial = graph.last_serial;
        shard->serial_limit = graph.last_serial += SERIALS_AT_ONCE;
    }
    if (!shard->is_listed) {
        shard->next_open = graph.open_shards;
        graph.open_shards = shard;
    }
    return shard->is_listed = true;
}

void shards_close_around(const struct handle *handle) {
    unsigned owner = load_relaxed(&handle->order.shard);
    const struct task *writer = owner ? NULL : handle->order.writer;
    unsigned number = writer ? writer->shard : owner;
    if (number)
        graph_close_shard(&graph.shards[number]);
}

bool shard_lock_slowly(struct shard *shard) {
    LOCK_SCOPE(&graph.lock); /* the other shards stay open */
    lock_take(&shard->lock);
    if (shard_open(shard))
        return true;
    lock_drop(&shard->lock);
    return false;
}

bool shard_renew_credit(struct shard *shard, bool may_wait) {
    assert_held(&shard->lock);
    /* Raise the count before any task is in `submitted`, or graph_in_flight could miss that. */
    for (size_t count = atomic_load(&graph.counting_shards);
         count <= shard->number &&
         !atomic_compare_exchange_weak(&graph.counting_shards, &count, shard->number + 1U);) {
    }
    size_t in_flight = graph_in_flight();
    if (may_wait && in_flight >= graph.usual_window)
        return false;
    if (in_flight >= 2 * graph.usual_window && !load_relaxed(&graph.is_overfull))
        store_relaxed(&graph.is_overfull, true);
    shard->credit = MIN(graph.usual_window / 64 + 1, MOST_CREDIT);
    return true;
}

/* Doubles the ring. False if not even one chunk can be added. */
static bool grow(struct shard *shard) {
    struct pool *slots = &shard->slots;
    size_t old_count = slots->count;
    while (slots->count < MAX(2 * old_count, 1) && pool_grow(slots, sizeof(struct task))) {
    }
    for (size_t i = old_count; i < slots->count; i++) {
        struct task *task = pool_at(slots, i, sizeof *task);
        task->slot = (uint32_t)i;
        task->shard = shard->number;
    }
    return slots->count > old_count;
}

/* The ring grows when less than a third of a lap was free, which bounds the walk for each slot. */
struct task *shard_find_slot(struct shard *shard) {
    assert_held(&shard->lock);
    for (;;) {
        if (shard->cursor == shard->slots.count) {
            if (3 * shard->found > shard->slots.count)
                shard->cursor = shard->found = 0;
            else if (!grow(shard))
                return NULL;
        }
        struct task *task = pool_at(&shard->slots, shard->cursor++, sizeof *task);
        if (task_phase(task) == PHASE_FREE) {
            shard->found++;
            return task;
        }
    }
}
