/* Delivers a small result to a hold that already waits for it. The copy goes into pinned memory on
 * the task's own stream, before its ticket, and from there to the host's replica when the task
 * retires. So the waiting thread gets the data with the news that the task has ended, and no copy
 * thread takes part. A result that is not delivered is fetched on demand.
 *
 * The engine often issues the task before the program has come to its acquire. So if the program
 * last acquired the handle after n writes, the n-th write from then on is delivered too. */
#ifndef RIGEL_ENGINE_DELIVERY_H
#define RIGEL_ENGINE_DELIVERY_H

#include "engine/engine.h"

/* Right after a task's body, on the thread that called it. Fails only if the device did. */
rigel_status delivery_start(struct task *task);

/* After the task's outcome is recorded, and before it retires. Engine's lock. */
void delivery_end(struct task *task);

#endif
