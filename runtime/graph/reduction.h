/* Reductions, as ordinary tasks on ordinary handles.
 *
 * A round is the reducers of a handle between two other accesses. Its i-th reducer updates lane
 * i mod K. Lane 0 is the handle itself, so a lone reducer works in place; the others are temporary
 * handles, which the graph orders and the data layer moves like any other. The next access inserts
 * the merge: tasks that combine the lanes into the handle in the order of their numbers, wherever
 * the lanes are.
 *
 * For a floating-point type, K depends only on the handle's size. So nothing about the result
 * depends on timing or on the workers.
 *
 * A lane that has no contents is started first. For a built-in operation the reducer's own worker
 * does that, just before the body; otherwise it takes a task. All of this needs the graph lock. */
#ifndef RIGEL_GRAPH_REDUCTION_H
#define RIGEL_GRAPH_REDUCTION_H

#include "graph/insertion.h"

/* What the program has said about a handle's reduction. */
struct reduction_methods {
    struct builtin_reduction builtin;
    rigel_identity *identity; /* these three are for a reduction with host functions */
    rigel_combine *combine;
    void *arg;
    /* The tasks that start and merge lanes, and their contexts. `start` is NULL if it is built in.
     */
    struct codelet *start, *merge;
    void *start_context, *merge_context;
};

struct reduction {
    struct reduction_methods methods;
    atomic_bool is_unloaded;  /* the library with its functions is gone */
    size_t reducers;          /* in this round */
    bool is_in_place;         /* this round uses lane 0 */
    uint64_t last_submission; /* that was given a lane */
    size_t lane_count;
    size_t last_lane;
    struct lane_of_reduction {
        struct handle *handle; /* NULL until it is needed, and in the first lane always */
        int on;                /* where its latest reducer is bound to run */
    } lanes[];
};

/* NULL if the handle has none. */
static inline struct reduction *reduction_of(const struct handle *handle) {
    return handle->features ? handle->features->reduction : NULL;
}

/* Gives the handle a reduction, unless it has that one already. */
rigel_status reduction_set(struct handle *handle, const struct reduction_methods *methods);

/* Admits one more reducer: sets the handle's `next_lane`, and starts that if it takes a task. `on`
 * is where the reducer is bound to run, or 0. */
rigel_status reduction_add(struct implicit_tasks *implicit, struct handle *handle,
                           uint64_t submission, int on);

/* Ends the round. */
rigel_status reduction_merge(struct implicit_tasks *implicit, struct handle *handle);

/* Between rounds: ends the lanes that are kept for the next one, before the handle's next writer.
 */
rigel_status reduction_end_lanes(struct implicit_tasks *implicit, struct handle *handle);

/* Iterates over the lanes past 0 that this round has used, from an index of 0 until it gives NULL.
 */
struct handle *reduction_next_lane(const struct handle *handle, size_t *index);

#endif
