/* Fills a free slot with a new node. Nothing else changes until order_insert, so the caller may
 * still abandon the node. All of this needs the graph lock and `graph.credit`. */
#ifndef RIGEL_GRAPH_PREPARE_H
#define RIGEL_GRAPH_PREPARE_H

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
    int on;             /* where a task is bound to run, or 0 */
    bool is_unregister; /* a TASK_HOLD that ends its handle */
    bool only_waits;    /* a TASK_HOLD that ends at its turn, and touches no data */
};

static inline bool request_ends_handle(const struct request *request) {
    return request->is_unregister || request->kind == TASK_UNREGISTER;
}

static inline size_t request_count(const struct request *request) {
    return request->data_count + request->more_count;
}

static inline const rigel_access *request_access(const struct request *request, size_t index) {
    return index < request->data_count ? &request->data[index]
                                       : &request->more_data[index - request->data_count];
}

/* Returns `status`, after putting the access's place in the task, such as "data[2]", before the
 * message. */
rigel_status request_refuse(const struct request *request, size_t index, rigel_status status);

/* Rounds `offset` up for an argument of `size` bytes. A type's alignment divides its size, so the
 * lowest set bit of the size is enough, up to a cache line. */
static inline size_t argument_offset(size_t offset, size_t size) {
    size_t alignment = size ? (size | CACHE_LINE) & -(size | CACHE_LINE) : 1;
    return (offset + alignment - 1) & -alignment;
}

/* Prepares the node for a request that api/admit.c has accepted. NULL and a status if
 * memory runs out. */
struct task *task_prepare(const struct request *request, rigel_status *status);

/* As task_prepare, for the fast path: a task with `count` inline accesses in basic modes, and no
 * events. */
struct task *task_prepare_fast(const rigel_task *given, size_t count, struct site site);

/* As task_prepare_fast, in a slot of a shard and under that one's lock. The task is a child unless
 * `parent` is NULL. Its operands and argument must fit the slot. */
void task_prepare_in_shard(struct task *task, const rigel_task *given,
                           struct handle *const *handles, size_t count, struct frame *parent);

/* The same for a child with no handles. It has nothing to follow, so this makes it ready too. */
void task_prepare_bare_child(struct task *task, rigel_value arg, struct frame *parent);

static inline bool task_fits_slot(size_t count, size_t arg_size) {
    size_t start = offsetof(struct task, payload),
           links = count * (sizeof(struct operand) + sizeof(struct link));
    return likely(links + CACHE_LINE + arg_size <= TASK_PAYLOAD) ||
           argument_offset(start + links, arg_size) + arg_size <= start + TASK_PAYLOAD;
}

/* As task_prepare, but the operands and `extra.after` are left for the caller to fill. */
struct task *task_prepare_blank(enum task_kind kind, size_t count, size_t after_count,
                                rigel_value arg, struct site site);

#endif
