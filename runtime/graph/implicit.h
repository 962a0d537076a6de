/* Inserts the implicit tasks that some accesses need before them: a merge after reductions, a join
 * between readers and commuting writers, and a switch between a whole and its pieces. None of these
 * changes what the program reads, so they may stay even if the access is then refused. They do
 * delay later accesses, so a call that would rather fail than wait asks implicit_meets_obstacle
 * first.
 *
 * The submitting thread does all of this under the graph lock, and sched/internal_tasks.c runs the
 * nodes. */
#ifndef RIGEL_GRAPH_IMPLICIT_H
#define RIGEL_GRAPH_IMPLICIT_H

#include "data/view.h"
#include "graph/insertion.h"

/* Inserts what must precede an access in that mode. */
rigel_status implicit_for_access(struct implicit_tasks *implicit, struct handle *handle,
                                 unsigned mode);
/* Inserts the merge of the handle's partial results, or the join of its commuting writers. */
rigel_status implicit_end_sharing(struct implicit_tasks *implicit, struct handle *handle);

/* Calls `test` for each handle on which a read or a write of `handle` would wait, with the mode
 * that it would wait in, until `test` returns true. Inserts nothing. */
typedef bool obstacle_test(const struct handle *handle, unsigned mode, void *context);
bool implicit_meets_obstacle(const struct handle *handle, unsigned mode, obstacle_test *test,
                             void *context);

/* The same for the handle alone, and its partial results: without its whole or its pieces. */
bool implicit_meets_obstacle_on(const struct handle *handle, unsigned mode, obstacle_test *test,
                                void *context);

/* How much of the handle is written once all that is submitted has run, and its pieces and partial
 * results are brought back. */
enum contents handle_contents(const struct handle *handle);

/* Brings everything back into the handle itself: partial results, and what its pieces hold. */
rigel_status implicit_for_end(struct implicit_tasks *implicit, struct handle *handle);

/* Unlinks the view, and inserts the node that destroys it. */
rigel_status implicit_end_view(struct implicit_tasks *implicit, struct view *view);

/* The argument of a TASK_SWITCH. */
struct switch_plan {
    enum {
        SWITCH_ORDERS,   /* it only keeps its neighbours in the order apart, or drops copies */
        SWITCH_OPENS,    /* the pieces of `view` get the poison of the whole */
        SWITCH_GATHERS,  /* the whole gets the poison of the pieces of `view` */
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

#endif
