#include "tasks/sync_point.h"

#include "base/sites.h"

struct milestone {
    unsigned users, session;
    uint64_t rounds; /* that have begun */
    bool is_rearmed;
    rigel_event latest;
    rigel_event next; /* zero until something waits for a round that has not begun */
    struct milestone *next_awaited, **link; /* among those that have a `next` */
    char name[64];
};

pthread_mutex_t milestones_lock = PTHREAD_MUTEX_INITIALIZER;

static struct milestone *awaited;
static struct events abandoned;

struct milestone *milestone_new(const char *name, uint64_t rounds, rigel_event latest) {
    struct milestone *milestone = allocate(1, sizeof *milestone);
    *milestone = (struct milestone){
        .users = 1, .session = layer.session, .rounds = rounds, .latest = latest};
    snprintf(milestone->name, sizeof milestone->name, "%s", name);
    return milestone;
}

struct milestone *milestone_keep(struct milestone *milestone) {
    milestone->users++;
    return milestone;
}

static rigel_event take_next(struct milestone *milestone) {
    rigel_event next = milestone->next;
    if (next.serial && (*milestone->link = milestone->next_awaited))
        milestone->next_awaited->link = milestone->link;
    milestone->next = (rigel_event){0};
    return next;
}

void milestone_drop(struct milestone *milestone) {
    if (!milestone || --milestone->users)
        return;
    if (milestone->next.serial)
        events_add(&abandoned, take_next(milestone));
    free(milestone);
}

void milestones_unlock(void) {
    struct events events = abandoned;
    abandoned = (struct events){0};
    pthread_mutex_unlock(&milestones_lock);
    for (size_t i = 0; i < events.count; i++)
        tolerate(rigel_event_signal_at(events.at[i], RIGEL_ECANCELED, NULL, 0));
    free(events.at);
}

bool milestones_cancel(void) {
    pthread_mutex_lock(&milestones_lock);
    bool any = awaited != NULL;
    while (awaited)
        events_add(&abandoned, take_next(awaited));
    milestones_unlock();
    return any;
}

bool milestone_is_armed(const struct milestone *milestone) {
    return milestone->rounds == 0 || milestone->is_rearmed;
}

void milestone_rearm(struct milestone *milestone) {
    milestone->is_rearmed = true;
}

bool milestone_is_reached(const struct milestone *milestone) {
    return !milestone_is_armed(milestone) && !event_is_pending(milestone->latest);
}

static uint64_t current_round(const struct milestone *milestone) {
    return milestone->rounds - !milestone_is_armed(milestone);
}

static rigel_event event_of_round(struct milestone *milestone, uint64_t round, call_site site) {
    if (round < milestone->rounds)
        return round + 1 == milestone->rounds && milestone->session == layer.session
                   ? milestone->latest
                   : (rigel_event){0};
    if (!milestone->next.serial) {
        require(AS(site, rigel_event_create_at, &milestone->next, milestone->name));
        if ((milestone->next_awaited = awaited))
            awaited->link = &milestone->next_awaited;
        milestone->link = &awaited;
        awaited = milestone;
    }
    return milestone->next;
}

rigel_event milestone_event(struct milestone *milestone, call_site site) {
    return event_of_round(milestone, current_round(milestone), site);
}

rigel_event milestone_begin(struct milestone *milestone, call_site site) {
    event_of_round(milestone, milestone->rounds, site);
    milestone->rounds++;
    milestone->is_rearmed = false;
    milestone->session = layer.session;
    return milestone->latest = take_next(milestone);
}

void dependencies_append(struct dependencies *list, struct dependency dependency) {
    if (list->count == list->room) {
        list->room = 2 * list->room + 2;
        list->at = reallocate(list->at, list->room, sizeof *list->at);
    }
    list->at[list->count++] = dependency;
}

void dependencies_add(struct dependencies *list, struct milestone *milestone, call_site site) {
    dependencies_append(list, (struct dependency){milestone_keep(milestone),
                                                  current_round(milestone), site_keep(site)});
}

rigel_event dependency_event(const struct dependency *dependency) {
    return event_of_round(dependency->milestone, dependency->round, dependency->site);
}

void dependencies_advance(struct dependencies *list, struct events *events) {
    for (size_t i = 0; i < list->count; i++) {
        events_add(events, dependency_event(&list->at[i]));
        list->at[i].round++;
    }
}

void dependencies_free(struct dependencies *list) {
    for (size_t i = 0; i < list->count; i++)
        milestone_drop(list->at[i].milestone);
    free(list->at);
    *list = (struct dependencies){0};
}
