#include "data/handle.h"

#include <stdlib.h>

_Static_assert(sizeof(struct handle) == 4 * (size_t)CACHE_LINE,
               "a million handles must stay small");

LINE_ALIGNED struct lock data_lock;
struct pool handle_pool;

static struct handle *free_handles;
static uint32_t last_generation; /* survives shutdown, so that an earlier run's handles are stale */

static bool add_free_handles(void) {
    if (handle_pool.count > UINT32_MAX - POOL_CHUNK ||
        !pool_grow(&handle_pool, sizeof(struct handle)))
        return false;
    for (size_t i = 1; i <= POOL_CHUNK; i++) {
        struct handle *handle = handle_at(handle_pool.count - i);
        handle->index = (uint32_t)(handle_pool.count - i);
        handle->next_free = free_handles;
        free_handles = handle;
    }
    return true;
}

struct features *handle_features(struct handle *handle) {
    struct features *features = handle->features;
    if (features)
        return features;
    features = calloc(1, sizeof *features);
    if (!features)
        fail(RIGEL_ENOMEM, "out of memory for the state of %s", handle_label(handle).chars);
    handle->features = features;
    return features;
}

rigel_status handle_open_replicas(struct handle *handle) {
    if (handle->replica_set)
        return RIGEL_OK;
    size_t replica_bytes = (size_t)devices.count * sizeof(struct replica);
    size_t stamp_bytes = (size_t)devices.stream_count * sizeof(uint64_t);
    struct replica_set *set = calloc(1, sizeof *set + replica_bytes + stamp_bytes);
    if (!set)
        return fail(RIGEL_ENOMEM, "out of host memory to track the copies of %s",
                    handle_label(handle).chars);
    set->last_use = (uint64_t *)(set->replicas + devices.count);
    for (int i = 0; i < devices.count; i++)
        set->replicas[i] = (struct replica){.handle = handle, .device = devices.at[i]};
    handle->replica_set = set;
    return RIGEL_OK;
}

void handle_init(struct handle *handle, const rigel_buffer *shape, struct site site) {
    bool has_buffer = shape->ptr != NULL;
    *handle = (struct handle){.index = handle->index,
                              .order.contents = has_buffer ? CONTENTS_FULL : CONTENTS_NONE,
                              .host = has_buffer ? *shape : shape_dense(shape, NULL),
                              .plain = has_buffer,
                              .owns_host = !has_buffer,
                              .home = {.handle = handle, .valid = has_buffer},
                              .file = site.file,
                              .line = site.line};
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the handle owns the name, in an atomic */
struct handle *handle_new(const rigel_buffer *shape, char *name, struct site site) {
    if (!free_handles && !add_free_handles())
        return NULL;
    struct features_with_history *features =
        history_is_kept() ? calloc_lines(1, sizeof *features) : NULL;
    if (history_is_kept() && !features)
        return NULL;
    struct handle *handle = free_handles;
    free_handles = handle->next_free;
    if (++last_generation == 0)
        last_generation = 1;
    handle_init(handle, shape, site);
    handle->generation = last_generation;
    handle->name = name;
    if (features) {
        features->history.generation = last_generation;
        handle->features = &features->features;
    }
    return handle;
}

/* The shape is left in place, since a report may still ask the size of a task that just ended. */
void handle_free(struct handle *handle) {
    free(handle_custom(handle));
    free(handle->traits);
    if (handle->features && handle->features->lent_handle)
        list_remove(&handle->features->lent);
    free(handle->features ? handle->features->watch : NULL);
    free(handle->features ? handle->features->reduction : NULL);
    free(handle->features);
    free(handle->name);
    handle->traits = NULL;
    handle->features = NULL;
    handle->name = NULL;
    handle->generation = 0;
    handle->next_free = free_handles;
    free_handles = handle;
}

struct handle *handle_next(const struct handle *previous) {
    for (size_t i = previous ? previous->index + 1 : 0; i < handle_pool.count; i++) {
        struct handle *handle = handle_at(i);
        if (handle->generation && !handle_is_shadow(handle))
            return handle;
    }
    return NULL;
}

void handles_close(void) {
    pool_free(&handle_pool);
    free_handles = NULL;
}

struct handle *handle_reject(rigel_handle value) {
    if (value.generation == 0 || value.generation > last_generation)
        fail(RIGEL_EINVAL, "the handle was never registered");
    else
        fail(RIGEL_EINVAL, "the handle is stale: it was unregistered, or Rigel was shut down");
    return NULL;
}

struct phrase handle_label(const struct handle *handle) {
    if (handle->traits && handle->traits->origin)
        handle = handle->traits->origin;
    if (handle->name)
        return quoted(handle->name);
    if (!handle->file)
        return phrase_of("an unnamed handle");
    return phrase_of("the handle of %s", site_of((struct site){handle->file, handle->line}).chars);
}
