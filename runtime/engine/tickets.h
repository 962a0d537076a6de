/* Tickets tell the host how far a stream has got, without a driver call: after a task, the stream
 * writes that task's number into pinned memory. This costs a third as much as a launch, so brief
 * tasks that are issued in a row share the last one's ticket. They then retire together, and a
 * fault is blamed on them all. */
#ifndef RIGEL_ENGINE_TICKETS_H
#define RIGEL_ENGINE_TICKETS_H

#include "engine/engine.h"

/* These have the streams write tickets: for the tasks issued so far, or as far as is due after a
 * launch. They fail if the device did. For the device thread, with no lock held. */
rigel_status tickets_mark(struct engine *engine, struct stream_queue *queue);
rigel_status tickets_mark_all(struct engine *engine);
rigel_status tickets_after_launch(struct engine *engine, struct stream_queue *queue, bool is_brief);

/* The ticket that will tell that an unretired one is reached: its own, or a later task's. */
uint64_t ticket_shared_by(const struct stream_queue *queue, uint64_t ticket);

/* These need the engine's lock. */

/* The first task of the queue that the device has not finished, if it can have begun. */
struct task *engine_running_on(const struct engine *engine, const struct stream_queue *queue);

/* The task after it, if the stream cannot tell them apart; otherwise NULL. */
struct task *engine_next_sharer(const struct stream_queue *queue, const struct task *task);

#endif
