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
    uint64_t number;    /* that no other call has */
    bool has_overlapping_operands, writes_held_memory; /* see overlap.h */
};

static inline struct implicit_tasks implicit_begin(struct site site) {
    return (struct implicit_tasks){
        .site = site, .began_at = graph.last_serial, .number = ++graph.last_call};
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

/* The argument of a TASK_SWITCH. */
struct switch_plan {
    enum {
        SWITCH_ORDERS,  /* it only keeps its neighbours in the order apart, or moves its operands */
        SWITCH_CLOSES,  /* it waits until nothing uses the pieces of `view` */
        SWITCH_OPENS,   /* the pieces of `view` get the poison of the whole */
        SWITCH_GATHERS, /* the whole gets the poison of the pieces of `view` */
        SWITCH_DESTROYS, /* `view` ends */
        SWITCH_SHARES    /* between handles that overlap in memory: see overlap.h */
    } kind;
    struct view *view;
    size_t sources; /* SWITCH_SHARES: so many operands come first, and pass poison to the others */
};

/* implicit_prepare for a TASK_SWITCH. */
static inline struct task *implicit_begin_switch(struct implicit_tasks *implicit, size_t count,
                                                 size_t after_count, struct switch_plan plan) {
    return implicit_prepare(implicit, TASK_SWITCH, count, after_count,
                            (rigel_value){&plan, sizeof plan});
}

/* Prepares a switch that waits for all the handle's accesses, and does nothing. */
static inline struct task *implicit_begin_join(struct implicit_tasks *implicit,
                                               struct handle *handle, size_t after_count) {
    struct task *node = implicit_begin_switch(implicit, 1, after_count, (struct switch_plan){0});
    if (node)
        node->operands[0] = (struct operand){.handle = handle, .rank = RANK_EXCLUSIVE};
    return node;
}

static inline void implicit_insert(struct implicit_tasks *implicit, struct task *node) {
    if (order_insert(node))
        task_push(&implicit->ready, node);
}

#endif
