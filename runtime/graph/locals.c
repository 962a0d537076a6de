#include "graph/locals.h"

#include "base/arena.h"
#include "base/sized.h"
#include "base/user_code.h"
#include "graph/body.h"

#include <stdlib.h>
#include <string.h>

/* A function that can destroy a value. Each file that asks for the value by name may bring one. */
struct destructor {
    struct destructor *next;
    void (*destroy)(void *value);
};

struct local {
    struct local *next;
    void *value;
    struct destructor *destructors; /* the first is called; the rest are for when it is unloaded */
    /* Device and stream are part of the key, because one worker can see several: the `cross` check
     * calls CPU bodies on a stream's worker, and a graph is captured on another stream. */
    int device;
    struct CUstream_st *stream;
    char name[];
};

static struct worker_locals {
    struct lock lock; /* against a thread that unloads a library */
    struct local *first;
    _Atomic size_t count;
} * by_worker;

rigel_status locals_open(void) {
    return ARENA_ALLOC(by_worker, worker_count());
}

static void destroy(struct local *local, bool calls_destructor) {
    if (local->destructors && calls_destructor)
        user_code_notify(
            (struct user_code){"the destroy function of the worker's own value", local->name},
            local->destructors->destroy, local->value);
    for (struct destructor *destructor; (destructor = local->destructors);) {
        local->destructors = destructor->next;
        free(destructor);
    }
    free(local);
}

void locals_destroy(int worker) {
    for (struct local *local; by_worker && (local = by_worker[worker].first);) {
        by_worker[worker].first = local->next;
        destroy(local, true);
    }
}

/* Whether all the value's destructors lie in the range, so that it must go with that library. If
 * only some do, those are dropped. */
static bool goes_with(struct local *local, struct loaded_range range) {
    bool has_other = false;
    for (const struct destructor *at = local->destructors; at; at = at->next)
        has_other = has_other || !range_holds(range, (uintptr_t)at->destroy);
    for (struct destructor **link = &local->destructors, *at; has_other && (at = *link);) {
        if (range_holds(range, (uintptr_t)at->destroy)) {
            *link = at->next;
            free(at);
        } else {
            link = &at->next;
        }
    }
    return local->destructors && !has_other;
}

static struct local *take_unloaded(struct worker_locals *own, struct loaded_range range) {
    LOCK_SCOPE(&own->lock);
    struct local **link = &own->first;
    while (*link && !goes_with(*link, range))
        link = &(*link)->next;
    struct local *local = *link;
    if (local)
        *link = local->next;
    return local;
}

void locals_forget(struct loaded_range range, bool are_idle) {
    for (int i = 0; i < worker_count(); i++) {
        for (struct local *local; (local = take_unloaded(&by_worker[i], range));) {
            struct device *device = local->device < 0 ? NULL : devices.at[local->device];
            bool can_call = are_idle && (!device || device_enter(device) == RIGEL_OK);
            destroy(local, can_call);
            if (can_call && device)
                device_leave(device);
        }
    }
}

size_t locals_made_by(int worker) {
    return load_relaxed(&by_worker[worker].count);
}

/* Adds a destructor unless the value has it, in `spare` if that is given; says whether it did.
 * Without memory, the value has one destructor fewer to fall back on. */
static bool add_destructor(struct local *local, void (*function)(void *value),
                           struct destructor *spare) {
    struct destructor **link = &local->destructors;
    while (*link && (*link)->destroy != function)
        link = &(*link)->next;
    if (*link || !function || !(*link = spare ? spare : malloc(sizeof **link)))
        return false;
    **link = (struct destructor){NULL, function};
    return true;
}

static bool find(struct worker_locals *own, const rigel_call *call, const rigel_local *kind,
                 void **value) {
    lock_take(&own->lock);
    struct local *local = own->first;
    while (local && (local->device != call->device || local->stream != call->stream ||
                     strcmp(local->name, kind->name) != 0))
        local = local->next;
    bool has_new_destructor =
        local && local->destructors && add_destructor(local, kind->destroy, NULL);
    if (local)
        *value = local->value;
    lock_drop(&own->lock);
    if (has_new_destructor)
        loader_watch((uintptr_t)kind->destroy);
    return local != NULL;
}

static int create(struct worker_locals *own, const rigel_call *call, const rigel_local *kind,
                  void **value) {
    size_t name_size = strlen(kind->name) + 1;
    struct local *local = calloc(1, sizeof *local + name_size);
    struct destructor *destructor = malloc(sizeof *destructor);
    int result = local && destructor ? kind->create(call, &local->value)
                                     : rigel_fail("out of memory for a worker's own value");
    if (result || !local || !add_destructor(local, kind->destroy, destructor))
        free(destructor);
    if (result || !local) {
        free(local);
        return result;
    }
    memcpy(local->name, kind->name, name_size);
    local->device = call->device;
    local->stream = call->stream;
    *value = local->value;
    loader_watch((uintptr_t)kind->destroy);
    lock_take(&own->lock);
    local->next = own->first;
    own->first = local;
    lock_drop(&own->lock);
    owner_add(&own->count, 1);
    return 0;
}

static int get_local(const rigel_call *call, const rigel_local *given, size_t size, void **value) {
    rigel_local kind;
    if (call && call->worker == -1)
        return rigel_fail("a body that `blocks` runs on no worker, so it has no rigel_get_local");
    if (!call || !given || !value || call->worker < 0 || call->worker >= worker_count())
        return rigel_fail(
            "rigel_get_local needs the body's call, a rigel_local and a place for the value");
    if (SIZED_READ(rigel_local, &kind, given, size))
        return rigel_fail(status_message());
    if (!kind.name || !kind.create)
        return rigel_fail("a rigel_local needs a name and a create function");
    this_thread.locals_asked++;
    struct worker_locals *own = &by_worker[call->worker];
    return find(own, call, &kind, value) ? 0 : create(own, call, &kind, value);
}

/* A failure here does not fail the task: the body gets the result, and may do without the value. */
int rigel_get_local_sized(const rigel_call *call, const rigel_local *given, size_t size,
                          void **value) {
    struct task *task = body_running_here();
    bool had_failed = task && task->special && task->extra.called_fail;
    int result = get_local(call, given, size, value);
    if (task && task->special)
        task->extra.called_fail = had_failed;
    return result;
}
