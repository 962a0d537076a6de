/* Reports bodies, their waits, launches and copies to the trace, the statistics and an attached
 * profiler. Each function runs on the thread that does the work: a CPU worker, a device thread or a
 * copy thread.
 *
 * While the observer is on, no codelet counts as too brief to time. So observing shares the branch
 * that CPU tasks take to be timed, and costs the fast path nothing while it is off. */
#ifndef RIGEL_PROFILE_OBSERVE_H
#define RIGEL_PROFILE_OBSERVE_H

#include "data/transfer.h"
#include "graph/body.h"
#include "graph/frame.h"

/* The time that one worker's bodies spanned. A CPU worker writes its own unless it stands by for a
 * team, and a stream's is written under the engine lock. */
struct worker_span {
    LINE_ALIGNED nanos first_begin, last_end; /* in the trace's time; 0 if it ran nothing */
    nanos longest_path;
    struct codelet *stands_by_for; /* these two: see observe_begin_standby */
    nanos stands_by_since;
};

/* How one device spent its time. */
struct occupancy {
    LINE_ALIGNED struct lock lock;
    int tasks, copies; /* the tasks issued and not retired, and the copies under way */
    nanos changed_at;
    nanos busy;         /* the time with at least one task */
    nanos only_copying; /* the time with copies and no task */
};

/* Fixed while Rigel runs. */
struct observer {
    bool is_on;
    bool times_tasks; /* for the trace or the statistics; without it the two arrays are NULL */
    struct worker_span *spans;     /* by worker */
    struct occupancy *occupancies; /* by device */
    bool has_profiler;
};

extern struct observer observer;

/* Call once the workers are open, and before they start. */
rigel_status observe_open(void);
void observe_close(void);

/* Call the rest only while `observer.is_on`. */

/* Calls a task's body on a CPU worker, as a slice of the trace. `*time` gets how long the body
 * took. */
int observe_body(struct task *task, const rigel_buffer *buffers,
                 const struct execution_place *where, nanos *time);

/* A body's wait for children is no part of its time or its path, and is a slice within its own. */
struct observed_wait {
    nanos begin; /* never 0 */
    nanos waited_before, path;
    bool is_in_slice, is_for_all;
};

struct observed_wait observe_begin_wait(bool is_for_all);
void observe_end_wait(const struct frame *frame, const struct observed_wait *wait);

/* A worker that stands by for a task on several cores counts as busy with it. Any thread may call
 * these while that worker stands by, but only if `observer.times_tasks`. */
void observe_begin_standby(int worker, const struct task *task);
void observe_end_standby(int worker);

/* Begins the slice of a launch on the device thread, which ends it with trace_end_own_slice. Needs
 * the engine lock. */
void observe_begin_launch(const struct task *task);

/* body_call, inside a named range if a profiler is attached. The observer need not be on. */
int observe_call(rigel_body *body, struct task *task, const rigel_buffer *buffers,
                 const struct execution_place *where);

/* Writes a device task's slice. Call it between recording the task's outcome and retiring its data,
 * with the engine lock held. */
void observe_retire(const struct task *task, struct launch_time measured);

void observe_begin_copy(const struct device *device, enum lane lane, const struct batch *batch);

/* `failure` is a message, or NULL. */
void observe_end_copy(const struct device *device, enum lane lane, const struct batch *batch,
                      const char *failure);

/* The same for a read or a write of the disk; LANE_IN is a read. */
void observe_begin_disk(enum lane lane, const char *label);
void observe_end_disk(size_t bytes, const char *failure);

#endif
