/* The fast path of submit without the graph lock, in a shard (see graph/shard.h). Children always
 * try it. Other tasks do once their thread has kept meeting others at the graph lock, and for as
 * long as their handles mostly stay in its shard. For the submitting thread, with no lock held. */
#ifndef RIGEL_API_SHARD_SUBMIT_H
#define RIGEL_API_SHARD_SUBMIT_H

#include "graph/body.h"

/* A task that has passed the checks of the fast path. */
struct fast_task {
    const rigel_task *given;
    struct codelet *codelet;
    size_t count; /* of its accesses */
    struct site site;
};

/* False if nothing has changed. `body` is the calling worker's if the task may be its child, and
 * otherwise NULL. */
bool shard_submit(const struct fast_task *task, struct running_body *body, struct caller *caller);
/* The same for TIMED_FAST_PATH. */
bool shard_submit_timed(const struct fast_task *task, struct running_body *body,
                        struct caller *caller);

/* The same for a child of the calling worker's body that lists no handle, as in fork-join code. */
bool shard_submit_without_data(const rigel_task *given, struct codelet *codelet, struct site site,
                               struct caller *caller);

/* Tells that the thread has had to wait for another at the graph lock. */
void shard_note_collision(struct caller *caller);

#endif
