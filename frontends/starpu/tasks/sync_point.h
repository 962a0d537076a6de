/* A sync point is something that tasks wait for, and that can be reached again and again: a tag, or
 * the end of a task that may be resubmitted. Rigel's events complete only once, so each round has
 * an event of its own. A dependency moves on by one round each time that its task is submitted,
 * which keeps cyclic graphs in step.
 *
 * Any thread may use these, with `sync_points_lock` held unless a function says otherwise.
 * Signalling an event can run callbacks, so that is never done under the lock. */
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

/* `rounds` have begun already, and `latest` is the end of the last of them. The caller has the
 * first reference, and the next two functions add and drop one. */
struct sync_point *sync_point_new(const char *name, uint64_t rounds, rigel_event latest);
struct sync_point *sync_point_keep(struct sync_point *sync_point);
void sync_point_drop(struct sync_point *sync_point);

/* Drops the lock, and then cancels the waits for sync points that were freed under it. */
void sync_points_unlock(void);

/* Whether a wait would now be for a round that has not begun: before the first round, or after a
 * rearm. */
bool sync_point_is_armed(const struct sync_point *sync_point);
void sync_point_rearm(struct sync_point *sync_point);

/* Whether a wait would return at once. */
bool sync_point_is_reached(const struct sync_point *sync_point);

/* The event that a wait needs now: the end of the next round if it is armed, or else of the
 * latest. */
rigel_event sync_point_event(struct sync_point *sync_point, call_site site);

/* Begins a round, and gives the event that the caller must have signalled at its end. */
rigel_event sync_point_begin(struct sync_point *sync_point, call_site site);

void dependencies_add(struct dependencies *list, struct sync_point *sync_point, call_site site);
/* Takes a dependency over from another list. This needs no lock. */
void dependencies_append(struct dependencies *list, struct dependency dependency);

/* The end of the round that the dependency waits for next. */
rigel_event dependency_event(const struct dependency *dependency);

/* Adds that event for each dependency, and moves each on to the following round. */
void dependencies_advance(struct dependencies *list, struct events *events);
void dependencies_free(struct dependencies *list);

/* Cancels all waits for rounds that have not begun, and says whether there were any. It takes the
 * lock itself. */
bool sync_points_cancel(void);

#endif
