/* Chooses a stream for a claimed task, puts it there behind what it must follow, and releases its
 * successors. For the device thread. The stream queues change only under the engine's lock, which
 * is dropped for the launch. */
#ifndef RIGEL_ENGINE_ISSUE_H
#define RIGEL_ENGINE_ISSUE_H

#include "engine/engine.h"

/* A stream is kept just far enough ahead never to run dry, so that priorities still count. */
bool stream_queue_has_room(const struct stream_queue *queue);

/* Whether the task is known to take about as long as its launch, and nothing needs its exact
 * end. */
bool engine_finds_brief(const struct engine *engine, const struct task *task);

/* The queue for the task, given `engine->waits`. NULL if the task has been parked, or put to wait
 * for room on its stream. Engine's lock. */
struct stream_queue *engine_choose_queue(struct engine *engine, struct task *task, bool is_brief);

/* Launches the task on that queue's stream, and dispatches its successors. Call it with the
 * engine's lock held. It returns with the lock dropped. */
void engine_issue(struct engine *engine, struct stream_queue *queue, struct task *task,
                  const struct device_claim *place, bool is_brief);

#endif
