/* Grants and ends holds. Every kind is granted by grant_try; they differ in the thread that calls
 * it. A blocking acquire does so itself, a hold with a callback goes to a CPU worker, and an
 * external hold is granted by whichever thread makes it ready. */
#ifndef RIGEL_SCHED_GRANT_H
#define RIGEL_SCHED_GRANT_H

#include "graph/hold.h"

struct grant {
    struct task *hold;
    struct cause *cause; /* why the hold has ended instead; the caller drops this reference */
    rigel_buffer buffer; /* unless there is a cause */
    struct task *ready;  /* what its end released, for the caller to dispatch */
};

/* Brings the data of a ready hold to the host, and then grants the hold, or ends it if it has a
 * cause. False if it was parked instead. Call it with no lock; if it returns true, the graph lock
 * is held. */
bool grant_try(struct task *hold, struct grant *grant);

/* After grant_try, with no lock: calls the hold's callback, and drops the grant's cause. */
void grant_call_back(struct grant *grant);

/* Ends a hold, granted or not. Returns the nodes that became ready. Graph lock. */
struct task *grant_end(struct task *hold);

/* For a ready hold that goes to no CPU worker: grants an external one, ends a withdrawn one, or
 * wakes the blocked owner. Returns the nodes that became ready. No lock held. */
struct task *grant_dispatch(struct task *hold);

#endif
