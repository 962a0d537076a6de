#include "tasks/sync_point.h"

#include "base/sites.h"

struct sync_point {
    unsigned users, epoch;
    uint64_t rounds; /* how many have begun */
    bool is_rearmed;
    rigel_event latest; /* the end of the last round that has begun */
    rigel_event next;   /* zero until something waits for a round that has not begun */
    struct sync_point *next_awaited, **link; /* in `awaited` */
    char name[64];
};

pthread_mutex_t sync_points_lock = PTHREAD_MUTEX_INITIALIZER;

static struct sync_point *awaited; /* those that have a `next` */
static struct events abandoned;    /* for sync_points_unlock to cancel */

struct sync_point *sync_point_new(const char *name, uint64_t rounds, rigel_event latest) {
    struct sync_point *sync_point = allocate(1, sizeof *sync_point);
    *sync_point =
        (struct sync_point){.users = 1, .epoch = layer.epoch, .rounds = rounds, .latest = latest};
    snprintf(sync_point->name, sizeof sync_point->name, "%s", name);
    return sync_point;
}

struct sync_point *sync_point_keep(struct sync_point *sync_point) {
    sync_point->users++;
    return sync_point;
}

static rigel_event take_next(struct sync_point *sync_point) {
    rigel_event next = sync_point->next;
    if (next.serial && (*sync_point->link = sync_point->next_awaited))
        sync_point->next_awaited->link = sync_point->link;
    sync_point->next = (rigel_event){0};
    return next;
}

void sync_point_drop(struct sync_point *sync_point) {
    if (!sync_point || --sync_point->users)
        return;
    if (sync_point->next.serial)
        events_add(&abandoned, take_next(sync_point));
    free(sync_point);
}

void sync_points_unlock(void) {
    struct events events = abandoned;
    abandoned = (struct events){0};
    pthread_mutex_unlock(&sync_points_lock);
    for (size_t i = 0; i < events.count; i++)
        tolerate(rigel_event_signal_at(events.at[i], RIGEL_ECANCELED, NULL, 0));
    free(events.at);
}

bool sync_points_cancel(void) {
    pthread_mutex_lock(&sync_points_lock);
    bool any = awaited != NULL;
    while (awaited)
        events_add(&abandoned, take_next(awaited));
    sync_points_unlock();
    return any;
}

bool sync_point_is_armed(const struct sync_point *sync_point) {
    return sync_point->rounds == 0 || sync_point->is_rearmed;
}

void sync_point_rearm(struct sync_point *sync_point) {
    sync_point->is_rearmed = true;
}

bool sync_point_is_reached(const struct sync_point *sync_point) {
    return !sync_point_is_armed(sync_point) && !event_is_pending(sync_point->latest);
}

static uint64_t current_round(const struct sync_point *sync_point) {
    return sync_point->rounds - !sync_point_is_armed(sync_point);
}

/* Only the latest and the next round have events. An older one counts as complete. */
static rigel_event event_of_round(struct sync_point *sync_point, uint64_t round, call_site site) {
    if (round < sync_point->rounds)
        return round + 1 == sync_point->rounds && sync_point->epoch == layer.epoch
                   ? sync_point->latest
                   : (rigel_event){0};
    if (!sync_point->next.serial) {
        require(AS(site, rigel_event_create_at, &sync_point->next, sync_point->name));
        if ((sync_point->next_awaited = awaited))
            awaited->link = &sync_point->next_awaited;
        sync_point->link = &awaited;
        awaited = sync_point;
    }
    return sync_point->next;
}

rigel_event sync_point_event(struct sync_point *sync_point, call_site site) {
    return event_of_round(sync_point, current_round(sync_point), site);
}

rigel_event sync_point_begin(struct sync_point *sync_point, call_site site) {
    event_of_round(sync_point, sync_point->rounds, site);
    sync_point->rounds++;
    sync_point->is_rearmed = false;
    sync_point->epoch = layer.epoch;
    return sync_point->latest = take_next(sync_point);
}

void dependencies_append(struct dependencies *list, struct dependency dependency) {
    if (list->count == list->room) {
        list->room = 2 * list->room + 2;
        list->at = reallocate(list->at, list->room, sizeof *list->at);
    }
    list->at[list->count++] = dependency;
}

void dependencies_add(struct dependencies *list, struct sync_point *sync_point, call_site site) {
    dependencies_append(list, (struct dependency){sync_point_keep(sync_point),
                                                  current_round(sync_point), site_keep(site)});
}

rigel_event dependency_event(const struct dependency *dependency) {
    return event_of_round(dependency->sync_point, dependency->round, dependency->site);
}

void dependencies_advance(struct dependencies *list, struct events *events) {
    for (size_t i = 0; i < list->count; i++) {
        events_add(events, dependency_event(&list->at[i]));
        list->at[i].round++;
    }
}

void dependencies_free(struct dependencies *list) {
    for (size_t i = 0; i < list->count; i++)
        sync_point_drop(list->at[i].sync_point);
    free(list->at);
    *list = (struct dependencies){0};
}
