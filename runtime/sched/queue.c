#include "sched/queue.h"

#include "base/arena.h"
#include "graph/frame.h"

enum {
    MOST_STOLEN = 32,
    MOST_PASSED_OVER = 32
};

rigel_status ring_open(struct ring *ring, size_t power_of_two) {
    ring->mask = power_of_two - 1;
    return ARENA_ALLOC(ring->entries, power_of_two);
}

/* The consumer's side of the ring. Entries are read before they are claimed. If ring_push has
 * overwritten one meanwhile, the head has moved and the claim fails. */
static bool claim(struct ring *ring, uint64_t head, uint64_t count) {
    return atomic_compare_exchange_strong_explicit(&ring->head, &head, head + count,
                                                   memory_order_acq_rel, memory_order_relaxed);
}

struct task *ring_pop(struct ring *ring) {
    for (;;) {
        uint64_t head = load_acquire(&ring->head);
        if (head == load_acquire(&ring->tail))
            return NULL;
        struct task *task = load_relaxed(&ring->entries[head & ring->mask]);
        if (claim(ring, head, 1))
            return task;
    }
}

struct task *ring_steal(struct ring *from, struct ring *own, unsigned share, unsigned least) {
    uint64_t own_tail = load_relaxed(&own->tail);
    own->known_head = load_acquire(&own->head);
    uint64_t room = own->mask + 1 - (own_tail - own->known_head);
    for (;;) {
        uint64_t head = load_acquire(&from->head);
        uint64_t length = load_acquire(&from->tail) - head;
        if (length == 0)
            return NULL;
        uint64_t count = MAX((length + share - 1) / share, MIN(length, least));
        count = MIN(count, MIN(room + 1, MOST_STOLEN));
        struct task *first = load_relaxed(&from->entries[head & from->mask]);
        for (uint64_t i = 1; i < count; i++) {
            struct task *task = load_relaxed(&from->entries[(head + i) & from->mask]);
            store_relaxed(&own->entries[(own_tail + i - 1) & own->mask], task);
            prefetch_to_write(task);
            __builtin_prefetch((char *)task + CACHE_LINE);
        }
        if (!claim(from, head, count))
            continue;
        if (count > 1)
            atomic_store(&own->tail, own_tail + count - 1);
        return first;
    }
}

void shared_heap_open(struct shared_heap *shared) {
    *shared = (struct shared_heap){.best = NO_PRIORITY};
}

static void publish_best(struct shared_heap *shared) {
    atomic_store(&shared->best, shared->heap.top ? shared->heap.top->priority : NO_PRIORITY);
}

void shared_heap_push(struct shared_heap *shared, struct task *task) {
    LOCK_SCOPE(&shared->lock);
    heap_push(&shared->heap, task);
    publish_best(shared);
}

struct task *shared_heap_pop(struct shared_heap *shared, int64_t least) {
    if (load_relaxed(&shared->best) < least)
        return NULL;
    LOCK_SCOPE(&shared->lock);
    struct task *task =
        shared->heap.top && shared->heap.top->priority >= least ? heap_pop(&shared->heap) : NULL;
    publish_best(shared);
    return task;
}

struct task *shared_heap_pop_descendant(struct shared_heap *shared, const struct frame *frame) {
    if (load_relaxed(&shared->best) == NO_PRIORITY)
        return NULL;
    LOCK_SCOPE(&shared->lock);
    struct task *task = NULL, *passed_over = NULL;
    for (int i = 0; !task && shared->heap.top && i < MOST_PASSED_OVER; i++) {
        if (!frame_descends_from(task_parent(shared->heap.top), frame))
            task_push(&passed_over, heap_remove_top(&shared->heap));
        else if (!frame_descends_from(task_parent(task = heap_pop(&shared->heap)), frame)) {
            task_push(&passed_over, task); /* the pop has levelled the heap */
            task = NULL;
        }
    }
    for (struct task *next; passed_over; passed_over = next) {
        next = passed_over->next;
        heap_push(&shared->heap, passed_over);
    }
    publish_best(shared);
    return task;
}

void stack_push(struct stack *stack, struct task *task) {
    LOCK_SCOPE(&stack->lock);
    task->next = load_relaxed(&stack->top);
    atomic_store(&stack->top, task);
}

struct task *stack_pop(struct stack *stack) {
    if (!load_relaxed(&stack->top))
        return NULL;
    LOCK_SCOPE(&stack->lock);
    struct task *task = load_relaxed(&stack->top);
    if (task)
        store_relaxed(&stack->top, task->next);
    return task;
}
