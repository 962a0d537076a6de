/* The lock for short critical sections. Unlocking is a plain store, which halves the cost of an
 * uncontended pthread mutex; in exchange a waiter polls. So nothing that can block for long may run
 * under one: no driver call, body or callback, no write to the file of a trace or a task graph, and
 * no wait for such a write (see trace/buffer.h).
 *
 * The order is a device's engine lock, the graph lock, the data lock, and then the locks of single
 * modules (ready queues, sleepers, codelet table, failures). After those comes the lock of the
 * shared trace writer, and last those of the trace's lanes and of profile/arrows.c.
 *
 * The declaration of a shared field names the lock that guards it, or the thread that owns it. */
#ifndef RIGEL_BASE_LOCK_H
#define RIGEL_BASE_LOCK_H

#include "base/compiler.h"

#include <assert.h>
#include <stdbool.h>

struct lock {
    atomic_bool held;
#ifndef NDEBUG
    _Atomic(const void *) holder; /* the address of that thread's `locks_held` */
#endif
};

/* With --enable-assertions, a function states the lock that it needs. Assertions catch Rigel's own
 * mistakes; a user's mistake never reaches one. */
extern _Thread_local unsigned locks_held;
#define assert_held(lock) assert(load_relaxed(&(lock)->holder) == &locks_held)
#define assert_no_lock_held() assert(locks_held == 0)

void lock_take_contended(struct lock *lock);

static inline bool lock_try(struct lock *lock) {
    if (atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
        return false;
#ifndef NDEBUG
    store_relaxed(&lock->holder, &locks_held);
    locks_held++;
#endif
    return true;
}

static inline void lock_take(struct lock *lock) {
    if (unlikely(!lock_try(lock)))
        lock_take_contended(lock);
}

static inline void lock_drop(struct lock *lock) {
#ifndef NDEBUG
    assert_held(lock);
    store_relaxed(&lock->holder, NULL);
    locks_held--;
#endif
    store_release(&lock->held, false);
}

static inline void lock_drop_at_scope_end(struct lock **lock) {
    lock_drop(*lock);
}

/* Holds the lock from here to the end of the enclosing block, however that is left. */
#define LOCK_SCOPE(taken)                                                               \
    __attribute__((cleanup(lock_drop_at_scope_end))) struct lock *scope_lock = (taken); \
    lock_take(scope_lock)

#endif
