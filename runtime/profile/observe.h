/* Watches bodies, launches and copies, for the trace, the statistics and an attached profiler.
 *
 * While it is on, no codelet counts as brief. So it shares the branch that CPU tasks take to be
 * timed, and costs the fast path nothing while it is off. */
#ifndef RIGEL_PROFILE_OBSERVE_H
#define RIGEL_PROFILE_OBSERVE_H

#include "base/settings.h"
#include "data/transfer.h"
#include "graph/body.h"

/* What one worker's bodies covered. Its own thread's, or its engine's lock. */
struct effort {
    LINE_ALIGNED nanos first_begin, last_end; /* in the trace's time; 0 if it ran nothing */
    nanos longest_path;
};

/* How one device spent its time. */
struct occupancy {
    LINE_ALIGNED struct lock lock;
    int tasks, copies; /* issued and not retired; under way */
    nanos changed_at;
    nanos busy;
    nanos only_copying;
};

/* Fixed while Rigel runs. */
struct observer {
    bool is_on;
    bool times_tasks;              /* for the trace or the statistics; only then are there these: */
    struct effort *efforts;        /* by worker */
    struct occupancy *occupancies; /* by device */
    bool has_profiler;
};

extern struct observer observer;

/* Once the workers are open, and before they start. */
rigel_status observe_open(void);
void observe_close(void);

/* The rest is for when the observer is on. */

/* body_call on a CPU worker. `*time` gets how long the body took. */
int observe_body(struct task *task, const rigel_buffer *buffers,
                 const struct execution_place *where, nanos *time);

/* Around the engine's part in a launch. The first needs the engine's lock; the second may come
 * after the task is gone. */
void observe_begin_launch(const struct task *task);
void observe_end_launch(void);

/* body_call, inside a named range if a profiler is attached. The observer need not be on. */
int observe_call(rigel_body *body, struct task *task, const rigel_buffer *buffers,
                 const struct execution_place *where);

/* Between recording the task's outcome and retiring its data. Engine's lock. */
void observe_retire(const struct task *task, struct launch_time measured);

void observe_begin_copy(const struct device *device, enum lane lane, const struct batch *batch);

/* `failure` is a message, or NULL. */
void observe_end_copy(const struct device *device, enum lane lane, const struct batch *batch,
                      const char *failure);

#endif
