/* Events: those that the program signals, which are nodes of their own, and those of tasks. An
 * event's value is a slot and a serial, and it is complete once the slot no longer holds that node.
 * So only failed events need memory, in a table with a lock of its own. */
#ifndef RIGEL_GRAPH_EVENT_H
#define RIGEL_GRAPH_EVENT_H

#include "graph/graph.h"

static inline rigel_event event_of(const struct task *task) {
    return (rigel_event){load_relaxed(&task->serial), task->slot};
}

/* These need the graph lock. */

/* Makes a prepared node an event that the program will signal. */
void event_open(struct task *node);

/* The node of an event from event_open, if nothing has signalled it or promised to; else NULL, with
 * a message. */
struct task *event_find_unsignalled(rigel_event event);

/* Takes the event off `graph.open`. The caller, or a task that it names, must then complete it. */
void event_claim(struct task *node);

/* These do not need the graph lock. */

/* Completes a claimed event, and returns the nodes that became ready. */
struct task *event_complete(struct task *node, struct cause *cause);

/* Records why the node's event failed. Must precede the release of the node's successors. */
void event_note_failure(const struct task *node, struct cause *cause);

/* A new reference to the cause of a failed event, or NULL. */
struct cause *event_failure(uint64_t serial);

/* As event_failure, for the first failed event that the task comes after. */
struct cause *event_failure_before(const struct task *task);

/* Parks the task on an unretired device task among its `after` events; says whether it did. If
 * `waits` is given, tasks on `device` do not park it: their tickets go into `waits`, by stream.
 * Takes the graph lock. */
bool task_park_on_events(struct task *task, const struct device *device, uint64_t *waits);

void events_close(void);

#endif
