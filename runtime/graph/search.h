/* A breadth-first search that marks every node that cannot run before some chosen nodes complete.
 * Each search has a new number for its mark, so none has to be cleared, and only the latest
 * search's marks can be relied on.
 *
 * The search goes forward, since reader counters have no backward edges. It needs the graph lock,
 * which keeps out submit, release and signal: what a hold or an open event blocks then stands
 * still. From a running task the result is only a snapshot, but a safe one, as no slot is
 * reused. */
#ifndef RIGEL_GRAPH_SEARCH_H
#define RIGEL_GRAPH_SEARCH_H

#include "graph/graph.h"

struct search {
    uint64_t mark;
    struct task *first, *last; /* marked and not yet visited */
    size_t work;               /* marked nodes that count as in flight */
};

struct search search_begin(void);

/* Marks `node` as waiting for `blocker`, which is NULL for a starting point. */
void search_add(struct search *search, struct task *node, struct task *blocker);

/* The next marked node, nearest first, after marking its successors; NULL at the end. */
struct task *search_next(struct search *search);

void search_finish(struct search *search);

static inline bool search_has(const struct search *search, const struct task *node) {
    return node->mark == search->mark;
}

/* A marked node that the prepared task would have to wait for, or NULL. */
struct task *search_find_predecessor(const struct search *search, const struct task *task);

/* A marked node that a new access to the handle would have to wait for, or NULL. */
struct task *search_find_on_handle(const struct search *search, const struct handle *handle,
                                   bool is_exclusive);

#endif
