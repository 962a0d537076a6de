/* Infers a node's predecessors from its accesses, and releases its successors. */
#ifndef RIGEL_GRAPH_ORDER_H
#define RIGEL_GRAPH_ORDER_H

#include "graph/graph.h"

/* What a node is made from. The arrays are the caller's. */
struct request {
    enum task_kind kind;
    struct site site;
    const rigel_access *data, *more_data;
    size_t data_count, more_count;
    const rigel_event *after;
    size_t after_count;
    rigel_value arg;
    bool is_regrouped;  /* admit_request has dealt with it */
    bool is_unregister; /* a TASK_HOLD that ends its handle */
};

static inline const rigel_access *request_access(const struct request *request, size_t index) {
    return index < request->data_count ? &request->data[index]
                                       : &request->more_data[index - request->data_count];
}

static inline bool access_bypasses(const struct handle *handle, unsigned mode) {
    return (mode & RIGEL_BYPASS) && !handle->order.needs_implicit_tasks;
}

/* Puts the access's place in the task before the message. */
rigel_status request_refuse(const struct request *request, size_t index, rigel_status status);

enum {
    MOST_EDGES = 1 << 24
};

/* In place of the list, once a node has released its successors. */
#define SUCCESSORS_CLOSED ((struct edge *)&graph)

/* Aligns `offset` for an argument. A type's alignment divides its size, so that tells how far. */
static inline size_t argument_offset(size_t offset, size_t size) {
    size_t alignment = size ? (size | CACHE_LINE) & -(size | CACHE_LINE) : 1;
    return (offset + alignment - 1) & -alignment;
}

/* These need the graph lock. */

/* Checks the request and fills a slot from it, or returns NULL and a status: RIGEL_EBUSY if it is
 * well formed and needs admit_request first. It changes nothing that matters, so the caller may
 * still abandon the node. Needs credit. */
struct task *order_prepare(const struct request *request, rigel_status *status);

/* The same with operands and `extra.after` for the caller to fill. NULL without memory. */
struct task *order_prepare_blank(enum task_kind kind, size_t count, size_t after_count,
                                 rigel_value arg, struct site site);

/* Puts the node into the graph. If it is not ready, a predecessor may run it at any moment. */
bool order_insert(struct task *task);

/* order_prepare and order_insert in one, for a CPU task with no options and `count` inline
 * accesses. NULL, with nothing changed, if one of them is wrong or needs more than ordering. Needs
 * credit. */
struct task *order_add_plain(const rigel_task *given, size_t count, struct codelet *codelet,
                             struct site site, bool *is_ready);

/* Makes a task that has run wait for `extra.ends_after`, as a successor. False if that is over. */
bool order_postpone(struct task *task);

/* Makes a granted hold a reader, if readers follow it or may yet. Returns those that became ready.
 */
struct task *order_weaken(struct task *hold);

/* Whether a granted hold is among the readers that the handle's next writer would wait for. Such a
 * hold can be lifted out, so that one node passes it, and must then be restored. */
bool order_is_current_reader(const struct task *hold);
void order_lift_reader(struct task *hold);
void order_restore_reader(struct task *hold);

/* Whether an access would have no predecessor now. */
bool order_is_clear(const struct handle *handle, unsigned mode);

/* Takes out a blocked node of one operand, given its handle's ordering from before. False if later
 * nodes already depend on its place. */
bool order_withdraw(struct task *task, const struct ordering *before);

void order_forget(struct handle *handle); /* before it is freed */
void order_recycle_readers(struct task *task);
void order_close(void);

/* The node of an event value: NULL if it is complete, or with a failure in `*status`. */
struct task *order_find_event(rigel_event event, rigel_status *status);

static inline struct task *release_one(struct task *successor, struct task *ready) {
    /* The last predecessor needs no locked instruction. */
    if (load_acquire(&successor->pending) == 1)
        store_relaxed(&successor->pending, 0);
    else if (atomic_fetch_sub_explicit(&successor->pending, 1, memory_order_acq_rel) != 1)
        return ready;
    successor->next = ready;
    return successor;
}

/* Returns the nodes that became ready, along `next`. Needs no lock. */
static inline struct task *order_release(struct task *task) {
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

/* For a running task, whose worker has other work to hide the cache misses of order_release behind.
 * This starts on the readers' counters, and returns the first edge for order_warm_edge. The edges
 * of a special task may be released by another thread, so it gets none. */
static inline const struct edge *order_warm(const struct task *task) {
    for (size_t i = 0; i < task->operand_count; i++)
        if (task->operands[i].rank == RANK_SHARED)
            prefetch_to_write(task_links(task)[i].readers);
    return task->special ? NULL : load_acquire(&task->successors);
}

/* Returns the next edge. */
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
