/* Growable lists of Rigel's events, such as those that a task must wait for.
 *
 * A list has no lock: it is local to a thread, or its owner names the lock. A zeroed list is empty,
 * and the owner frees `at`. */
#ifndef RIGEL_STARPU_BASE_EVENTS_H
#define RIGEL_STARPU_BASE_EVENTS_H

#include "base/layer.h"

struct events {
    rigel_event *at;
    size_t count, room;
};

bool event_is_pending(rigel_event event);

/* A zero event is left out. */
void events_add(struct events *events, rigel_event event);

/* For a long-lived list: drops the complete events before it grows. */
void events_add_and_prune(struct events *events, rigel_event event);

/* Drops the events that are complete. */
void events_prune(struct events *events);

/* Makes the task wait for the list's events, in place of any others. */
static inline void events_give_to(const struct events *events, rigel_task *task) {
    task->after = events->count ? events->at : NULL;
    task->after_count = events->count;
}

#endif
