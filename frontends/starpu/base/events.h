/* Lists of Rigel's events. A zeroed list is empty, and its owner frees `at`. */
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

/* For a list that lasts: makes room by dropping the events that are complete, if it can. */
void events_add_and_prune(struct events *events, rigel_event event);

void events_prune(struct events *events);

/* Makes the task wait for the list's events, in place of any others. */
static inline void events_give_to(const struct events *events, rigel_task *task) {
    task->after = events->count ? events->at : NULL;
    task->after_count = events->count;
}

#endif
