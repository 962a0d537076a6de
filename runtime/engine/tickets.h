/* Tickets tell the host how far a stream has got, without a driver call: after a task, the stream
 * writes that task's number into pinned memory. This costs a third as much as a launch, so brief
 * tasks that are issued in a row share the last one's ticket. They then retire together, and a
 * fault is blamed on them all. The shared ticket is written as soon as the engine has nothing more
 * to issue, or another stream must wait for one of those tasks. */
#ifndef RIGEL_ENGINE_TICKETS_H
#define RIGEL_ENGINE_TICKETS_H

#include "engine/engine.h"

/* To mark is to tell a stream to write its latest ticket. The first two mark one stream or all; the
 * third marks what is due after a launch. They fail if the device did. For the device thread, with
 * no lock held. */
rigel_status tickets_mark(struct engine *engine, struct stream_queue *queue);
rigel_status tickets_mark_all(struct engine *engine);
rigel_status tickets_after_launch(struct engine *engine, struct stream_queue *queue, bool is_brief);

/* The ticket whose writing shows that an unretired `ticket` is reached: itself, or a later one. */
uint64_t ticket_shared_by(const struct stream_queue *queue, uint64_t ticket);

/* The functions below are for a thread that holds the engine's lock. */

/* The first task of the queue that the device has not finished, if it can have begun. */
struct task *engine_running_on(const struct engine *engine, const struct stream_queue *queue);

/* The task after `task`, if they share a ticket; otherwise NULL. */
struct task *engine_next_sharer(const struct stream_queue *queue, const struct task *task);

#endif
