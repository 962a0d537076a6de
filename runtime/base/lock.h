/* The lock for short critical sections. Unlocking is a plain store, which halves the cost of an
 * uncontended pthread mutex; in exchange a waiter polls. Nothing that can block for long, so no
 * driver call, body or callback, runs under one. Nor is a trace or a task graph written under one,
 * or such a write waited for: see trace/buffer.h.
 *
 * Lock order: device queue, graph, data, then any one of the rest (ready queues, sleepers, codelet
 * table, failures). The trace's shared pen comes after all these, and then its list of lanes.
 */
#ifndef RIGEL_BASE_LOCK_H
#define RIGEL_BASE_LOCK_H

#include "base/compiler.h"

#include <assert.h>
#include <stdbool.h>

struct lock {
    atomic_bool held;
};

void lock_take_contended(struct lock *lock);

static inline bool lock_try(struct lock *lock) {
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline void lock_take(struct lock *lock) {
    if (unlikely(!lock_try(lock)))
        lock_take_contended(lock);
}

static inline void lock_drop(struct lock *lock) {
    store_release(&lock->held, false);
}

/* For Rigel's own mistakes; a user's never reaches one. */
#define assert_held(lock) assert(load_relaxed(&(lock)->held))

#endif
