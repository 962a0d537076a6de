/* The children that one worker has made ready, as in Chase and Lev's deque. The worker pushes and
 * pops the newest, at `bottom`, and thieves take the oldest, at `top`.
 *
 * A pop lowers `bottom` and then loads `top`; a thief loads `top` and then `bottom`. All of these
 * are sequentially consistent, so the two can only both want the last entry, and then whoever moves
 * `top` by compare-and-swap has it. A push publishes its entry with a sequentially consistent
 * store, which the sleep protocol of sched/cpu_queues.c relies on. */
#ifndef RIGEL_SCHED_DEQUE_H
#define RIGEL_SCHED_DEQUE_H

#include "graph/frame.h"

enum {
    DEQUE_ROOM = 1 << 16 /* only the pages that are touched take memory */
};

/* It names the parent's frame too, since a thief must not touch a task before it has claimed it. */
struct deque_entry {
    _Atomic(struct task *) task;
    _Atomic(struct frame *) parent;
};

struct deque {
    LINE_ALIGNED _Atomic int64_t top;
    LINE_ALIGNED _Atomic int64_t bottom;
    LINE_ALIGNED struct deque_entry *entries;
};

rigel_status deque_open(struct deque *deque);
void deque_close(struct deque *deque);

static inline struct deque_entry *deque_at(const struct deque *deque, int64_t place) {
    return &deque->entries[place & (DEQUE_ROOM - 1)];
}

/* False if the deque is full. */
static inline bool deque_push_under(struct deque *deque, struct task *child, struct frame *parent) {
    int64_t bottom = load_relaxed(&deque->bottom);
    if (unlikely(bottom - load_acquire(&deque->top) >= DEQUE_ROOM))
        return false;
    store_relaxed(&deque_at(deque, bottom)->task, child);
    store_relaxed(&deque_at(deque, bottom)->parent, parent);
    atomic_store(&deque->bottom, bottom + 1);
    return true;
}

static inline bool deque_push(struct deque *deque, struct task *child) {
    return deque_push_under(deque, child, child->parent);
}

/* For the worker: the parent of the newest entry, or NULL if there is none. */
static inline const struct frame *deque_newest(const struct deque *deque) {
    int64_t bottom = load_relaxed(&deque->bottom);
    return bottom > load_relaxed(&deque->top) ? load_relaxed(&deque_at(deque, bottom - 1)->parent)
                                              : NULL;
}

static inline struct task *deque_pop(struct deque *deque) {
    int64_t last = load_relaxed(&deque->bottom) - 1;
    atomic_store(&deque->bottom, last);
    int64_t top = atomic_load(&deque->top);
    struct task *task = load_relaxed(&deque_at(deque, last)->task);
    if (likely(top < last))
        return task;
    bool has_won = top == last && atomic_compare_exchange_strong(&deque->top, &top, last + 1);
    store_release(&deque->bottom, last + 1);
    return has_won ? task : NULL;
}

/* For any thread: the parent of the oldest entry, or NULL. Its place goes into `*top`. */
static inline const struct frame *deque_oldest(const struct deque *deque, int64_t *top) {
    *top = atomic_load(&deque->top);
    return *top < atomic_load(&deque->bottom) ? load_relaxed(&deque_at(deque, *top)->parent) : NULL;
}

/* Takes the entry that deque_oldest found, unless it is gone. */
static inline struct task *deque_steal(struct deque *deque, int64_t top) {
    struct task *task = load_relaxed(&deque_at(deque, top)->task);
    return atomic_compare_exchange_strong(&deque->top, &top, top + 1) ? task : NULL;
}

#endif
