/* Tags: milestones that the program names by number. */
#include "tasks/tags.h"

#include "base/frame.h"

#include <inttypes.h>

struct tag {
    starpu_tag_t id;
    struct milestone *milestone;
    struct dependencies dependencies;
    struct starpu_task *task;
    struct tag *next;
};

/* The milestones' lock. */
static struct tag **buckets;
static size_t bucket_count, tag_count;

static struct tag **place_of(starpu_tag_t id) {
    struct tag **place = &buckets[(id * 0x9e3779b97f4a7c15U >> 24) % bucket_count];
    while (*place && (*place)->id != id)
        place = &(*place)->next;
    return place;
}

static void grow(void) {
    struct tag **old = buckets;
    size_t old_count = bucket_count;
    bucket_count = 2 * bucket_count + 61;
    buckets = allocate(bucket_count, sizeof *buckets);
    for (size_t i = 0; i < old_count; i++) {
        for (struct tag *tag; (tag = old[i]);) {
            old[i] = tag->next;
            tag->next = NULL;
            *place_of(tag->id) = tag;
        }
    }
    free(old);
}

static struct tag *find(starpu_tag_t id) {
    return bucket_count ? *place_of(id) : NULL;
}

static struct tag *find_or_add(starpu_tag_t id) {
    if (tag_count >= bucket_count)
        grow();
    struct tag **place = place_of(id);
    if (!*place) {
        char name[32];
        snprintf(name, sizeof name, "tag 0x%" PRIx64, id);
        *place = allocate(1, sizeof **place);
        **place = (struct tag){.id = id, .milestone = milestone_new(name, 0, (rigel_event){0})};
        tag_count++;
    }
    return *place;
}

static void remove_at(struct tag **place) {
    struct tag *tag = *place;
    *place = tag->next;
    tag_count--;
    dependencies_free(&tag->dependencies);
    milestone_drop(tag->milestone);
    free(tag);
}

static void lock_tags(call_site site) {
    die_if(check_up(site));
    pthread_mutex_lock(&milestones_lock);
}

void tags_close(void) {
    pthread_mutex_lock(&milestones_lock);
    for (size_t i = 0; i < bucket_count; i++)
        while (buckets[i])
            remove_at(&buckets[i]);
    free(buckets);
    buckets = NULL;
    bucket_count = 0;
    milestones_unlock();
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

rigel_event tag_take(call_site site, struct starpu_task *task, bool is_repeated,
                     struct events *after) {
    struct tag *tag = find_or_add(task->tag_id);
    tag->task = task;
    dependencies_advance(&tag->dependencies, after);
    return is_repeated || milestone_is_armed(tag->milestone) ? milestone_begin(tag->milestone, site)
                                                             : (rigel_event){0};
}

void tag_forget_task(starpu_tag_t id, const struct starpu_task *task) {
    struct tag *tag = find(id);
    if (tag && tag->task == task)
        tag->task = NULL;
}

struct starpu_task *starpu_tag_get_task(starpu_tag_t id) {
    lock_tags(UNSITED);
    const struct tag *tag = find(id);
    struct starpu_task *task = tag ? tag->task : NULL;
    milestones_unlock();
    return task;
}

/* ---- The program's calls --------------------------------------------------------------------- */

void starpu_tag_declare_deps_array_at(call_site site, starpu_tag_t id, unsigned count,
                                      starpu_tag_t *after) {
    lock_tags(site);
    for (unsigned i = 0; i < count; i++) {
        struct milestone *earlier = find_or_add(after[i])->milestone;
        dependencies_add(&find_or_add(id)->dependencies, earlier, site);
    }
    milestones_unlock();
}

void tag_declare_list(call_site site, starpu_tag_t id, unsigned count, va_list list) {
    for (unsigned i = 0; i < count; i++)
        starpu_tag_declare_deps_array_at(site, id, 1, &(starpu_tag_t){va_arg(list, starpu_tag_t)});
}

void starpu_tag_declare_deps_at(call_site site, starpu_tag_t id, unsigned count, ...) {
    va_list list;
    va_start(list, count);
    tag_declare_list(site, id, count, list);
    va_end(list);
}

int starpu_tag_wait_array_at(call_site site, unsigned count, starpu_tag_t *ids) {
    int error = check_up(site);
    if (error || (error = check_may_block(site)))
        return error;
    rigel_event *events = allocate(count, sizeof *events);
    lock_tags(site);
    for (unsigned i = 0; i < count; i++)
        events[i] = milestone_event(find_or_add(ids[i])->milestone, site);
    milestones_unlock();
    for (unsigned i = 0; i < count; i++) {
        rigel_status status = AS(site, rigel_wait_at, events[i]);
        error = error ? (tolerate(status), error) : result_of(status);
    }
    free(events);
    return error;
}

int starpu_tag_wait_at(call_site site, starpu_tag_t id) {
    return starpu_tag_wait_array_at(site, 1, &id);
}

static void notify(call_site site, starpu_tag_t id, bool restarts) {
    lock_tags(site);
    struct milestone *milestone = find_or_add(id)->milestone;
    rigel_event end =
        milestone_is_armed(milestone) ? milestone_begin(milestone, site) : (rigel_event){0};
    if (restarts)
        milestone_rearm(milestone);
    milestones_unlock();
    if (end.serial)
        require(AS(site, rigel_event_signal_at, end, RIGEL_OK));
}

void starpu_tag_notify_from_apps_at(call_site site, starpu_tag_t id) {
    notify(site, id, false);
}

void starpu_tag_notify_restart_from_apps_at(call_site site, starpu_tag_t id) {
    notify(site, id, true);
}

void starpu_tag_restart(starpu_tag_t id) {
    lock_tags(UNSITED);
    milestone_rearm(find_or_add(id)->milestone);
    milestones_unlock();
}

void starpu_tag_remove(starpu_tag_t id) {
    if (!layer_is_up())
        return; /* shutdown has removed them all */
    lock_tags(UNSITED);
    struct tag **place = bucket_count ? place_of(id) : NULL;
    if (place && *place)
        remove_at(place);
    milestones_unlock();
}
