/* Opens the shards of graph.h, and takes their slots. For a submitting thread.
 *
 * A shard owns a handle if `order.shard` names it. The handle's last writer is then in the shard's
 * own ring, or there is none. That matters because linking behind a writer counts on its slot not
 * being reused meanwhile, and only the shard's lock ensures that. A node from the graph's own ring
 * takes its handles from any shard. */
#ifndef RIGEL_GRAPH_SHARD_H
#define RIGEL_GRAPH_SHARD_H

#include "graph/graph.h"

enum {
    RECENT_SLOTS = 64
};

/* The slots of its shard that a worker has freed lately, which are still in its cache. Some may
 * have been taken again since. */
struct recent_slots {
    struct task *at[RECENT_SLOTS];
    size_t count;
};

static inline struct shard *shard_of_worker(int worker) {
    return &graph.shards[1 + PROGRAM_SHARDS + worker % (MOST_SHARDS - PROGRAM_SHARDS)];
}

/* Gives the shard new serials and counters. Needs `graph.lock`, though not through graph_lock, and
 * then the shard's lock. False if memory runs out, or Rigel is shutting down. */
bool shard_open(struct shard *shard);

/* Closes only the shard that could change the handle's order or reuse its last writer's slot. For
 * that handle, `graph.lock` is then as good as graph_lock. Needs no shard's lock to be held. */
void shards_close_around(const struct handle *handle);

/* Takes the shard's lock, if it is open and ready for one task of the fast path. */
static inline bool shard_try_lock(struct shard *shard) {
    lock_take(&shard->lock);
    if (likely(shard->last_serial < shard->serial_limit &&
               shard->readers.count >= RIGEL_INLINE_DATA))
        return true;
    lock_drop(&shard->lock);
    return false;
}

/* The same, but it makes the shard ready. False if shard_open fails. */
bool shard_lock_slowly(struct shard *shard);

/* The rest needs the lock of the open shard. */

/* Makes `credit` positive. False if the window is full and the caller `may_wait`. */
bool shard_renew_credit(struct shard *shard, bool may_wait);

struct task *shard_find_slot(struct shard *shard); /* the slow part of shard_take_slot */

/* As slot_take; NULL without memory. `recent` may be NULL. */
static inline struct task *shard_take_slot(struct shard *shard, struct recent_slots *recent) {
    assert_held(&shard->lock);
    struct task *task = recent && recent->count ? recent->at[--recent->count] : NULL;
    if ((!task || task_phase(task) != PHASE_FREE) && !(task = shard_find_slot(shard)))
        return NULL;
    if (unlikely(task->special || task->closed_readers))
        slot_clean(task, &shard->readers);
    store_release(&task->serial, ++shard->last_serial);
    return task;
}

/* Lets the shard own a handle that it has just linked a task to, if it can. Graph lock. */
static inline void shard_adopt(const struct shard *shard, struct handle *handle) {
    const struct task *writer = handle->order.writer;
    store_relaxed(&handle->order.shard,
                  !writer || writer->shard == shard->number ? shard->number : 0);
}

#endif
