/* Some accesses need nodes of Rigel's own before them: a merge after reductions, a join between
 * readers and commuting writers, and a switch between a whole and its pieces. None of these changes
 * what the program reads, so they may stay even if the access is then refused. They do delay later
 * accesses, so a call that would rather fail than wait asks regroup_meets_obstacle first.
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

/* Asks `test` about each handle on which a read or a write of this one would wait, with the mode
 * that it would wait in, until one says yes. It inserts nothing. */
typedef bool obstacle_test(const struct handle *handle, unsigned mode, void *context);
bool regroup_meets_obstacle(const struct handle *handle, unsigned mode, obstacle_test *test,
                            void *context);

/* Once all that is submitted has run, and its pieces and partial results are brought back. */
bool will_have_contents(const struct handle *handle);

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
