/* Some accesses need nodes of Rigel's own before them: a merge after reductions, a join between
 * readers and commuting writers, and a switch between a whole and its pieces. None of these changes
 * what the program sees, so they may stay even if the access is then refused.
 *
 * All of this needs the graph lock.
 */
#ifndef RIGEL_GRAPH_REGROUP_H
#define RIGEL_GRAPH_REGROUP_H

#include "data/view.h"
#include "graph/order.h"

struct regrouping {
    struct site site;
    size_t workers;
    struct task *ready; /* for the caller to dispatch, whatever the status */
};

/* Checks the request's accesses against each other, and inserts what must precede them. */
rigel_status regroup_for(struct regrouping *regrouping, const struct request *request);

/* Brings everything back into the handle itself: partial results, and what its pieces hold. */
rigel_status regroup_for_end(struct regrouping *regrouping, struct handle *handle);

/* Unlinks the view, and inserts the node that destroys it. */
rigel_status regroup_end_view(struct regrouping *regrouping, struct view *view);

/* The argument of a TASK_SWITCH. */
struct switch_duty {
    bool passes_poison;
    struct view *destroys;
};

#endif
