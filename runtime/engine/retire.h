/* Takes finished tasks off their streams, in the order of their dependencies, and records their
 * outcomes. For the device thread, and for whoever gives the device up. */
#ifndef RIGEL_ENGINE_RETIRE_H
#define RIGEL_ENGINE_RETIRE_H

#include "engine/engine.h"

/* Retires and concludes one task that the device has finished; false if there is none. `*status`
 * is set if the device failed. For the device thread, with no lock held. */
bool retire_one(struct engine *engine, rigel_status *status);

/* The functions below need the engine's lock. */

/* The queue whose first task is next to retire: the earliest issued among those that the device has
 * finished, or among all. NULL if there is none. */
struct stream_queue *engine_next_to_retire(struct engine *engine, bool only_finished);

/* Retires the queue's first task, and adds what waited for that to `*woken`. If `loss` is not NULL,
 * the task fails with it, unless it has a cause already. */
struct task *engine_retire(struct engine *engine, struct stream_queue *queue, struct cause *loss,
                           struct parked **woken);

#endif
