/* Reductions, as ordinary tasks on ordinary handles.
 *
 * A round is the reducers of a handle between two other accesses. Its i-th reducer updates lane
 * i mod K. Lane 0 is the handle itself if it can be, so a lone reducer works in place; the others
 * are temporary handles, which the graph orders and the data layer moves like any other. The next
 * access inserts the merge: tasks that combine the lanes into the handle in the order of their
 * numbers, wherever the lanes are.
 *
 * For a floating-point type, K depends only on the handle's size. So nothing about the result
 * depends on timing or on the workers.
 *
 * A front end that shares a round with other processes *steers* it (rigel_begin_lanes). It then
 * chooses each reducer's lane, and some lanes may be away, so no access inserts the merge.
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
    bool is_in_place;         /* in this round, lane 0 is the handle */
    bool is_steered;          /* every reducer gets `last_lane` */
    uint64_t last_submission; /* that was given a lane */
    size_t lane_count;        /* K; `lanes` has a spare one after those, for steered rounds */
    size_t last_lane;
    struct lane_of_reduction {
        struct handle *handle; /* a temporary one; NULL until it is needed */
        int on;                /* where its latest reducer is bound to run */
        struct task *end;      /* the node that ended its last handle, if that has `end_serial` */
        uint64_t end_serial;
    } lanes[];
};

/* NULL if the handle has none. */
static inline struct reduction *reduction_of(const struct handle *handle) {
    return handle->features ? handle->features->reduction : NULL;
}

/* Whether the order of combining shows in the result by more than the sign of a zero. A custom
 * reduction promises nothing. */
bool reduction_rounds(const struct reduction *reduction);

/* Gives the handle a reduction, unless it has that one already. */
rigel_status reduction_set(struct handle *handle, const struct reduction_methods *methods);

/* Admits one more reducer: sets the handle's `next_lane`, and starts that if it takes a task. `on`
 * is where the reducer is bound to run, or 0. */
rigel_status reduction_add(struct implicit_tasks *implicit, struct handle *handle,
                           uint64_t submission, int on);

/* Ends the round, unless it is steered. */
rigel_status reduction_merge(struct implicit_tasks *implicit, struct handle *handle);

/* rigel_begin_lanes, rigel_get_lane and rigel_end_lanes, once the handle is ordered as it would be
 * for a reducer. */
rigel_status reduction_begin_steering(struct implicit_tasks *implicit, struct handle *handle,
                                      size_t reducers);
rigel_status reduction_get_lane(struct implicit_tasks *implicit, struct handle *handle,
                                size_t index, rigel_mode mode, struct handle **lane);
rigel_status reduction_end_steering(struct implicit_tasks *implicit, struct handle *handle);

/* Between rounds: ends the lanes that are kept for the next one, before the handle's next writer.
 */
rigel_status reduction_end_lanes(struct implicit_tasks *implicit, struct handle *handle);

/* Iterates over the temporary lanes that the next access would merge, from an index of 0 until it
 * gives NULL. */
struct handle *reduction_next_lane(const struct handle *handle, size_t *index);

#endif
