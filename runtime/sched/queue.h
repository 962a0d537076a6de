/* The containers for ready tasks: a lock-free ring, and a stack and a heap with locks of their own.
 * None allocates, so making a task ready cannot fail. Each publishes a task with a sequentially
 * consistent store, which the sleep protocol of sched/cpu_queues.c relies on. */
#ifndef RIGEL_SCHED_QUEUE_H
#define RIGEL_SCHED_QUEUE_H

#include "graph/task_heap.h"

#include <limits.h>

/* First in, first out, for one producer at a time and any number of consumers.
 *
 * The producer writes an entry and then stores `tail`; a consumer loads `tail` with acquire, and so
 * sees the entry. A consumer reads entries and then moves `head` by compare-and-swap; the producer
 * loads `head` with acquire before it writes over them. Neither counter ever goes back. */
struct ring {
    LINE_ALIGNED _Atomic uint64_t head; /* consumers claim entries by moving it */
    LINE_ALIGNED _Atomic uint64_t tail;
    /* The producer's copy of `head`, so that it seldom reads the consumers' cache line. */
    LINE_ALIGNED uint64_t known_head;
    LINE_ALIGNED _Atomic(struct task *) *entries;
    uint64_t mask;
};

rigel_status ring_open(struct ring *ring, size_t power_of_two);

/* False if the ring is full. */
static inline bool ring_push(struct ring *ring, struct task *task) {
    uint64_t tail = load_relaxed(&ring->tail);
    if (unlikely(tail - ring->known_head > ring->mask)) {
        ring->known_head = load_acquire(&ring->head);
        if (tail - ring->known_head > ring->mask)
            return false;
    }
    store_relaxed(&ring->entries[tail & ring->mask], task);
    atomic_store(&ring->tail, tail + 1);
    return true;
}

static inline bool ring_is_empty(struct ring *ring) {
    return atomic_load(&ring->head) == atomic_load(&ring->tail);
}

struct task *ring_pop(struct ring *ring);

/* Takes about one `share`th of `from`, but `least` if it has them: returns the first, and moves the
 * rest to `own`, whose producer the caller is. */
struct task *ring_steal(struct ring *from, struct ring *own, unsigned share, unsigned least);

/* Last in, first out, for any thread. */
struct stack {
    LINE_ALIGNED _Atomic(struct task *) top;
    struct lock lock;
};

void stack_push(struct stack *stack, struct task *task);
struct task *stack_pop(struct stack *stack);

#define NO_PRIORITY INT64_MIN

/* A heap for any thread, whose best priority shows without the lock. */
struct shared_heap {
    LINE_ALIGNED _Atomic int64_t best; /* NO_PRIORITY when empty */
    struct lock lock;
    struct heap heap;
};

void shared_heap_open(struct shared_heap *shared);
void shared_heap_push(struct shared_heap *shared, struct task *task);

/* Pops the best task if its priority is at least `least`; otherwise NULL. */
struct task *shared_heap_pop(struct shared_heap *shared, int64_t least);

/* Pops the best of the first few tasks that is a descendant of `frame`; otherwise NULL. */
struct task *shared_heap_pop_descendant(struct shared_heap *shared, const struct frame *frame);

#endif
