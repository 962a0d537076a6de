/* Gives up a device that faulted, that runs a task past its time limit, or whose driver is shutting
 * down. Its issued tasks fail, its queued ones are placed again, and data that only it had is
 * poisoned. It is never reset. No lock may be held. */
#ifndef RIGEL_ENGINE_LOSS_H
#define RIGEL_ENGINE_LOSS_H

#include "engine/engine.h"

/* The device faulted, for the reason in the message. For the device thread. */
void engine_fault(struct engine *engine);

/* The task with that serial ran out of time, and may still be running. For the watchdog. */
void engine_time_out(struct engine *engine, const struct stream_queue *queue, uint64_t serial);

/* The driver is about to shut down. The device's data is kept: see data/rescue.h. If tasks are
 * running there, the device is left to fail as after a fault. For the thread that exits. */
void engine_evacuate(struct engine *engine);

#endif
