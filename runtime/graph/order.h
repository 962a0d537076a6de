/* Links a new node behind its predecessors, which follow from its accesses, and releases a node's
 * successors. A submitter links under the graph lock; a node's owner releases without it, and so
 * the two race.
 *
 * Linking (`follow` in order.c) pushes an edge onto the predecessor's `successors` by
 * compare-and-swap. order_release swaps SUCCESSORS_CLOSED in. So an edge is either in the list that
 * the releaser takes, or its push finds the list closed and fails; the edge is then needless, since
 * the predecessor is done. Both operations are acquire-release, so either way the successor sees
 * all that the predecessor wrote.
 *
 * A node's `pending` starts at its number of edges. Each releaser subtracts one, and the submitter
 * subtracts the needless ones last. Whoever reaches zero makes the node ready, and owns it. */
#ifndef RIGEL_GRAPH_ORDER_H
#define RIGEL_GRAPH_ORDER_H

#include "graph/graph.h"

enum {
    MOST_EDGES = 1 << 24
};

/* In place of the list, once a node has released its successors. */
#define SUCCESSORS_CLOSED ((struct edge *)&graph)

/* These need the graph lock. */

/* Puts a prepared node into the graph, and says whether it is ready. If it is not, a predecessor
 * may run it at any moment. */
bool order_insert(struct task *task);

/* As order_insert, for a node from task_prepare_fast. */
bool order_insert_fast(struct task *task);

/* Likewise from task_prepare_in_shard, under that shard's lock. */
bool order_insert_in_shard(struct task *task, struct shard *shard);

/* Makes a task that has run wait for `extra.ends_after`, as a successor. False if that event is
 * complete already. */
bool order_postpone(struct task *task);

/* Turns a granted hold into a reader, if readers follow it or may yet. Returns the nodes that
 * became ready. */
struct task *order_weaken(struct task *hold);

/* Whether a granted hold is among the readers that the handle's next writer would wait for. Such a
 * hold can be lifted out, so that one node passes it, and must then be restored. */
bool order_is_current_reader(const struct task *hold);
void order_lift_reader(struct task *hold);
void order_restore_reader(struct task *hold);

/* Whether an access would have no predecessor now. */
bool order_is_clear(const struct handle *handle, unsigned mode);

/* Takes out a blocked node of one operand, given its handle's ordering from before its insertion.
 * False if later nodes already depend on its place. */
bool order_withdraw(struct task *task, const struct ordering *before);

/* Before the handle is freed or reused. The lock is that of the stock. */
void order_forget(struct handle *handle, struct readers_stock *stock);

/* Ends one of the successor's waits. Returns the list `ready`, with the successor added if that was
 * its last. */
static inline struct task *release_one(struct task *successor, struct task *ready) {
    /* The last predecessor has no rival, and so needs no locked instruction. */
    if (load_acquire(&successor->pending) == 1)
        store_relaxed(&successor->pending, 0);
    else if (atomic_fetch_sub_explicit(&successor->pending, 1, memory_order_acq_rel) != 1)
        return ready;
    if (likely(task_phase(successor) != PHASE_DEFERRED))
        task_mark_ready(successor);
    successor->next = ready;
    return successor;
}

/* Returns the nodes that became ready, along `next`. Needs no lock. */
static ALWAYS_INLINE struct task *order_release(struct task *task) {
    struct task *ready = NULL;
    struct edge *edge =
        atomic_exchange_explicit(&task->successors, SUCCESSORS_CLOSED, memory_order_acq_rel);
    while (edge) {
        struct task *successor = edge->successor;
        edge = edge->next; /* first: the edge dies with its successor */
        ready = release_one(successor, ready);
    }
    for (size_t i = 0; i < task->operand_count; i++) {
        if (task->operands[i].rank != RANK_SHARED)
            continue;
        struct readers *readers = task_links(task)[i].readers;
        if (atomic_fetch_sub_explicit(&readers->outstanding, 1, memory_order_acq_rel) == 1)
            ready = release_one(readers->closer, ready);
    }
    return ready;
}

/* Prefetches what order_release will touch, while the worker of a running task has other work to
 * hide the cache misses behind. This starts on the readers' counters, and returns the first edge
 * for order_warm_edge. The edges of a special task may be released by another thread, so for such a
 * task it returns NULL. */
static inline const struct edge *order_warm(const struct task *task) {
    for (size_t i = 0; i < task->operand_count; i++)
        if (task->operands[i].rank == RANK_SHARED)
            prefetch_to_write(task_links(task)[i].readers);
    return task->special ? NULL : load_acquire(&task->successors);
}

/* Prefetches one successor, and returns the next edge. */
static inline const struct edge *order_warm_edge(const struct edge *edge) {
    if (!edge)
        return NULL;
    prefetch_to_write(edge->successor);
    __builtin_prefetch(edge->next);
    return edge->next;
}

static inline bool order_has_released(const struct task *task) {
    return load_acquire(&task->successors) == SUCCESSORS_CLOSED;
}

#endif
