/* Something that others wait for, and that can be reached again and again: a tag, or the end of a
 * task that may be resubmitted. Each round is one event of Rigel's. A dependency waits for one
 * round each time that its task is submitted, so that cyclic graphs keep in step.
 *
 * All of these need the milestones' lock. */
#ifndef RIGEL_STARPU_TASKS_SYNC_POINT_H
#define RIGEL_STARPU_TASKS_SYNC_POINT_H

#include "base/events.h"

extern pthread_mutex_t sync_points_lock;

struct sync_point;

struct dependencies {
    struct dependency {
        struct sync_point *sync_point;
        uint64_t round;
        call_site site;
    } * at;
    size_t count, room;
};

/* `latest` is the end of the last of the rounds that have begun. */
struct sync_point *sync_point_new(const char *name, uint64_t rounds, rigel_event latest);
struct sync_point *sync_point_keep(struct sync_point *sync_point);
void sync_point_drop(struct sync_point *sync_point);

/* Drops the lock, and then fails what waits for milestones that have gone. */
void sync_points_unlock(void);

/* Whether a wait would now be for a round that has not begun. */
bool sync_point_is_armed(const struct sync_point *sync_point);
void sync_point_rearm(struct sync_point *sync_point);

/* Whether a wait would return at once. */
bool sync_point_is_reached(const struct sync_point *sync_point);

/* The event that a wait needs now. */
rigel_event sync_point_event(struct sync_point *sync_point, call_site site);

/* Begins a round, and gives the event that must end it. */
rigel_event sync_point_begin(struct sync_point *sync_point, call_site site);

void dependencies_add(struct dependencies *list, struct sync_point *sync_point, call_site site);
/* Takes one over from another list. This alone needs no lock. */
void dependencies_append(struct dependencies *list, struct dependency dependency);

/* The event of its next round. */
rigel_event dependency_event(const struct dependency *dependency);

/* Adds the events of each one's next round. */
void dependencies_advance(struct dependencies *list, struct events *events);
void dependencies_free(struct dependencies *list);

/* Cancels all that waits for a round that has not begun. Says whether there was such a round. It
 * takes the lock itself. */
bool sync_points_cancel(void);

#endif
