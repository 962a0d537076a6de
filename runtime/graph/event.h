/* Events. A complete event needs no memory unless it failed: its slot has simply moved on. */
#ifndef RIGEL_GRAPH_EVENT_H
#define RIGEL_GRAPH_EVENT_H

#include "graph/graph.h"

static inline rigel_event event_of(const struct task *task) {
    return (rigel_event){load_relaxed(&task->serial), task->slot};
}

/* These need the graph lock. */

/* Makes a prepared node an event that the program will signal. */
void event_open(struct task *node);

/* The node of such an event, if nothing has signalled it or promised to; else NULL, with a message.
 */
struct task *event_find_unsignalled(rigel_event event);

/* From now on it is somebody's duty to complete it. */
void event_claim(struct task *node);

/* These need none. */

/* Completes a claimed event, and returns the nodes that became ready. */
struct task *event_complete(struct task *node, struct cause *cause);

/* Must precede the release of the node's successors. */
void event_note_failure(const struct task *node, struct cause *cause);

/* A new reference to the cause of a failed event, or NULL. */
struct cause *event_failure(uint64_t serial);

/* The same for the first failed event that the task comes after. */
struct cause *event_failure_before(const struct task *task);

/* Parks the task on an unretired device task among its `after` events; says whether it did. With
 * `waits`, the tickets of those on `device` go there instead, by stream. */
bool task_park_on_events(struct task *task, const struct device *device, uint64_t *waits);

void events_close(void);

#endif
