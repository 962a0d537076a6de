/* Scopes: groups of tasks with a count, a failure and a cancellation of their own. The table needs
 * the graph lock. A scope's memory lasts until shutdown, and is reused once the program has freed
 * it and its last task has ended. */
#ifndef RIGEL_GRAPH_SCOPE_H
#define RIGEL_GRAPH_SCOPE_H

#include "graph/graph.h"

struct scope {
    LINE_ALIGNED _Atomic size_t pending; /* tasks; added to under the graph lock */
    struct event_count wakeup;           /* for its waiters */

    LINE_ALIGNED _Atomic uint64_t cancel_through; /* as the graph's */
    int worker_set;

    /* Graph lock. */
    uint32_t index, generation; /* 0 once it is freed */
    bool is_inherited;          /* see rigel_scope_stop_inheritance */
    size_t waiters;
    struct scope *next_freed;
    struct phrase label;

    /* Since the last wait. */
    struct lock lock;
    struct cause *first_failure;
    size_t failures;
};

/* These need the graph lock. */

rigel_status scope_new(const char *name, struct site site, int worker_set, rigel_scope *value);
struct scope *scope_find(rigel_scope value); /* NULL with a message if the value is stale */
void scope_free(struct scope *scope);
void scopes_close(void);

/* These need no lock. */

void scope_note_failure(struct scope *scope, struct cause *cause);
/* Returns the first failure since the last such call, and sets the message. */
rigel_status scope_collect_failures(struct scope *scope);

static inline void scope_count_finished(struct scope *scope) {
    if (atomic_fetch_sub(&scope->pending, 1) == 1)
        event_count_notify(&scope->wakeup);
}

#endif
