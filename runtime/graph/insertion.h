/* Lets a call insert implicit tasks: nodes that the program did not submit, and that its accesses
 * need before them. For the submitting thread, under the graph lock. */
#ifndef RIGEL_GRAPH_INSERTION_H
#define RIGEL_GRAPH_INSERTION_H

#include "graph/order.h"
#include "graph/prepare.h"

/* What one call collects as it inserts implicit tasks. */
struct implicit_tasks {
    struct site site;
    struct task *ready; /* for the caller to dispatch, whatever the status */
    uint64_t began_at;  /* the graph's last serial at implicit_begin */
    bool has_overlapping_operands, writes_held_memory; /* see overlap.h */
};

static inline struct implicit_tasks implicit_begin(struct site site) {
    return (struct implicit_tasks){.site = site, .began_at = graph.last_serial};
}

/* Prepares a node, whose operands and `extra.after` the caller fills before implicit_insert. NULL
 * without memory. */
static inline struct task *implicit_prepare(const struct implicit_tasks *implicit,
                                            enum task_kind kind, size_t count, size_t after_count,
                                            rigel_value arg) {
    if (graph.credit == 0 && graph_renew_credit(false))
        return NULL;
    struct task *node = task_prepare_blank(kind, count, after_count, arg, implicit->site);
    if (node) {
        node->extra.is_implicit = true;
        node->priority = INT32_MAX; /* it is brief, and all that follows waits for it */
    }
    return node;
}

static inline void implicit_insert(struct implicit_tasks *implicit, struct task *node) {
    if (order_insert(node))
        task_push(&implicit->ready, node);
}

#endif
