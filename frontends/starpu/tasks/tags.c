#include "tasks/tags.h"

#include "base/frame.h"
#include "base/sites.h"
#include "base/table.h"

#include <inttypes.h>

struct tag {
    struct table_entry entry; /* its key is the tag's number */
    struct sync_point *sync_point;
    struct dependencies dependencies;
    struct starpu_task *task;

    /* This group describes the latest task to have taken the tag. */
    uint64_t serial;
    enum {
        IS_PAST, /* there is none, or the program knows that it has run */
        IS_SUBMITTED,
        HAS_STARTED
    } stage;
    bool regenerates;
    size_t followed; /* how many of `dependencies` it has waited for */

    /* A dependency that came after that task had started. It is an error unless a later task takes
     * the tag. `call` is NULL if there is none. */
    call_site too_late;
};

/* Under the sync points' lock. Each submit of a task with a tag gets a serial. */
static struct table tags;
static uint64_t last_serial, last_awaited_serial;

static struct tag *find_or_add(starpu_tag_t id) {
    struct tag *tag = table_find(&tags, id);
    if (!tag) {
        char name[32];
        snprintf(name, sizeof name, "tag 0x%" PRIx64, id);
        tag = allocate(1, sizeof *tag);
        *tag =
            (struct tag){.entry.key = id, .sync_point = sync_point_new(name, 0, (rigel_event){0})};
        table_add(&tags, &tag->entry);
    }
    return tag;
}

static void free_tag(void *item) {
    struct tag *tag = item;
    if (tag->too_late.call)
        die(tag->too_late,
            "the task of tag 0x%" PRIx64 " had started already, and ran without this dependency; "
            "declare it before the task is submitted",
            tag->entry.key);
    dependencies_free(&tag->dependencies);
    sync_point_drop(tag->sync_point);
    free(tag);
}

static void lock_tags(call_site site) {
    die_if(check_up(site));
    pthread_mutex_lock(&sync_points_lock);
}

void tags_close(void) {
    pthread_mutex_lock(&sync_points_lock);
    table_clear(&tags, free_tag);
    sync_points_unlock();
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

static struct sync_point *take(struct starpu_task *task, struct events *after,
                               struct tag_use *use) {
    struct tag *tag = find_or_add(task->tag_id);
    tag->task = task;
    tag->serial = ++last_serial;
    tag->stage = IS_SUBMITTED;
    tag->regenerates = task->regenerate;
    tag->followed = tag->dependencies.count;
    tag->too_late = (call_site){0};
    *use = (struct tag_use){tag->entry.key, tag->serial};
    dependencies_advance(&tag->dependencies, after);
    return tag->sync_point;
}

rigel_event tag_take(call_site site, struct starpu_task *task, bool is_repeated,
                     struct events *after, struct tag_use *use) {
    struct sync_point *sync_point = take(task, after, use);
    return is_repeated || sync_point_is_armed(sync_point) ? sync_point_begin(sync_point, site)
                                                          : (rigel_event){0};
}

struct sync_point *tag_take_regenerating(struct starpu_task *task, struct events *after,
                                         struct tag_use *use) {
    struct sync_point *sync_point = take(task, after, use);
    sync_point_rearm(sync_point);
    return sync_point_keep(sync_point);
}

static struct late_dependency first_unmet(struct tag *tag) {
    for (; tag->followed < tag->dependencies.count; tag->followed++) {
        struct dependency *dependency = &tag->dependencies.at[tag->followed];
        rigel_event event = dependency_event(dependency);
        if (event.serial && tolerate(rigel_try_wait(event)) != RIGEL_OK)
            return (struct late_dependency){event, dependency->site};
        dependency->round++;
    }
    return (struct late_dependency){0};
}

struct late_dependency tag_find_late_dependency(struct tag_use use, bool starts) {
    struct late_dependency late = {0};
    pthread_mutex_lock(&sync_points_lock);
    struct tag *tag = table_find(&tags, use.id);
    if (tag && tag->serial == use.serial && tag->stage == IS_SUBMITTED) {
        /* A program may close a cycle of regenerating tasks once the first is ready to run, so that
         * task does not wait for late dependencies at its start. */
        if (!(starts && tag->regenerates))
            late = first_unmet(tag);
        if (starts && !late.event.serial)
            tag->stage = tag->regenerates ? IS_PAST : HAS_STARTED;
    }
    sync_points_unlock();
    return late;
}

void tags_note_wait_for_all(void) {
    pthread_mutex_lock(&sync_points_lock);
    last_awaited_serial = last_serial;
    sync_points_unlock();
}

void tag_finish(call_site site, struct sync_point *sync_point, rigel_status status) {
    pthread_mutex_lock(&sync_points_lock);
    rigel_event end = sync_point_begin(sync_point, site);
    sync_point_drop(sync_point);
    sync_points_unlock();
    require(AS(site, rigel_event_signal_at, end, status));
}

void tag_forget_task(starpu_tag_t id, const struct starpu_task *task) {
    struct tag *tag = table_find(&tags, id);
    if (tag && tag->task == task)
        tag->task = NULL;
}

struct starpu_task *starpu_tag_get_task(starpu_tag_t id) {
    lock_tags(UNSITED);
    const struct tag *tag = table_find(&tags, id);
    struct starpu_task *task = tag ? tag->task : NULL;
    sync_points_unlock();
    return task;
}

/* ---- The program's calls --------------------------------------------------------------------- */

/* Whether a dependency that is declared now may be meant for a task that has started already. It is
 * not if the program has waited for that task, or if the task's own body or callback declares
 * it. */
static bool is_too_late_for(const struct tag *tag) {
    const struct starpu_task *caller = this_frame ? this_frame->task : NULL;
    return tag->stage == HAS_STARTED && tag->serial > last_awaited_serial &&
           !(caller && caller->use_tag && caller->tag_id == tag->entry.key);
}

void starpu_tag_declare_deps_array_at(call_site site, starpu_tag_t id, unsigned count,
                                      starpu_tag_t *after) {
    lock_tags(site);
    for (unsigned i = 0; i < count; i++) {
        struct sync_point *earlier = find_or_add(after[i])->sync_point;
        struct tag *tag = find_or_add(id);
        dependencies_add(&tag->dependencies, earlier, site);
        if (is_too_late_for(tag) && !tag->too_late.call && !sync_point_is_reached(earlier))
            tag->too_late = site_keep(site);
    }
    sync_points_unlock();
}

void tag_declare_list(call_site site, starpu_tag_t id, unsigned count, va_list list) {
    for (unsigned i = 0; i < count; i++)
        starpu_tag_declare_deps_array_at(site, id, 1, &(starpu_tag_t){va_arg(list, starpu_tag_t)});
}

int starpu_tag_wait_array_at(call_site site, unsigned count, starpu_tag_t *ids) {
    int error = check_up(site);
    if (error || (error = check_may_block(site)))
        return error;
    rigel_event *events = allocate(count, sizeof *events);
    lock_tags(site);
    for (unsigned i = 0; i < count; i++)
        events[i] = sync_point_event(find_or_add(ids[i])->sync_point, site);
    sync_points_unlock();
    for (unsigned i = 0; i < count; i++) {
        rigel_status status = AS(site, rigel_wait_at, events[i]);
        error = error ? (tolerate(status), error) : result_of(status);
    }
    free(events);
    lock_tags(site);
    for (unsigned i = 0; i < count; i++) {
        struct tag *tag = table_find(&tags, ids[i]);
        if (tag && tag->stage == HAS_STARTED)
            tag->stage = IS_PAST;
    }
    sync_points_unlock();
    return error;
}

int starpu_tag_wait_at(call_site site, starpu_tag_t id) {
    return starpu_tag_wait_array_at(site, 1, &id);
}

static void notify(call_site site, starpu_tag_t id, bool restarts) {
    lock_tags(site);
    struct sync_point *sync_point = find_or_add(id)->sync_point;
    rigel_event end =
        sync_point_is_armed(sync_point) ? sync_point_begin(sync_point, site) : (rigel_event){0};
    if (restarts)
        sync_point_rearm(sync_point);
    sync_points_unlock();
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
    struct tag *tag = find_or_add(id);
    sync_point_rearm(tag->sync_point);
    tag->stage = IS_PAST;
    tag->too_late = (call_site){0};
    sync_points_unlock();
}

void starpu_tag_remove(starpu_tag_t id) {
    if (!layer_is_up())
        return; /* shutdown has removed them all */
    lock_tags(UNSITED);
    struct tag *tag = table_find(&tags, id);
    if (tag) {
        table_remove(&tags, &tag->entry);
        free_tag(tag);
    }
    sync_points_unlock();
}
