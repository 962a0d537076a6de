/* Calls the body of an issued task, in the way that its device and the checks ask for:
 * - on a GPU at once, so that the body queues its kernels;
 * - on a simulated device later, from the stream's own thread;
 * - under a check or on probation, alone and to its end.
 * For the device thread, with no lock held. */
#ifndef RIGEL_ENGINE_LAUNCH_H
#define RIGEL_ENGINE_LAUNCH_H

#include "engine/engine.h"

struct launch_outcome {
    struct cause *cause; /* why the task has failed already, or NULL */
    bool runs_again;     /* it failed its probation, and its data is as before */
    bool is_awaited;     /* a result of it is being delivered, so its ticket is urgent */
};

/* A failure of the task goes into `outcome`. A status means that the device has failed. */
rigel_status launch_task(struct engine *engine, struct stream_queue *queue, struct task *task,
                         bool is_brief, struct launch_outcome *outcome);

#endif
