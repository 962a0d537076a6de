#include "sched/locals.h"

#include "base/sized.h"
#include "base/status.h"
#include "base/thread.h"

#include <stdlib.h>
#include <string.h>

struct local {
    struct local *next;
    void *value;
    void (*destroy)(void *value);
    bool on_device; /* the `cross` check calls CPU bodies on a stream's worker */
    char name[];
};

static struct shelf {
    struct local *first;
    _Atomic size_t count;
} * shelves;
static int shelf_count;

rigel_status locals_open(int workers) {
    shelves = calloc((size_t)workers, sizeof *shelves);
    shelf_count = shelves ? workers : 0;
    return shelves ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory for the workers' own values");
}

void locals_destroy(int worker) {
    for (struct local *local; (local = shelves[worker].first);) {
        shelves[worker].first = local->next;
        if (local->destroy)
            local->destroy(local->value);
        free(local);
    }
}

void locals_close(void) {
    for (int i = 0; i < shelf_count; i++)
        locals_destroy(i);
    free(shelves);
    shelves = NULL;
    shelf_count = 0;
}

size_t locals_made_by(int worker) {
    return load_relaxed(&shelves[worker].count);
}

int rigel_get_local_sized(const rigel_call *call, const rigel_local *given, size_t size,
                          void **value) {
    rigel_local kind;
    if (!call || !given || !value || call->worker < 0 || call->worker >= shelf_count)
        return rigel_fail(
            "rigel_get_local needs the body's call, a rigel_local and a place for the value");
    if (sized_read(&kind, sizeof kind, given, given->size ? given->size : size, "rigel_local"))
        return rigel_fail(status_message());
    if (!kind.name || !kind.create)
        return rigel_fail("a rigel_local needs a name and a create function");

    this_thread.locals_asked++;
    struct shelf *shelf = &shelves[call->worker];
    struct local *local = shelf->first;
    while (local &&
           (local->on_device != (call->device >= 0) || strcmp(local->name, kind.name) != 0))
        local = local->next;
    if (!local) {
        size_t name_size = strlen(kind.name) + 1;
        if (!(local = calloc(1, sizeof *local + name_size)))
            return rigel_fail("out of memory for a worker's own value");
        int result = kind.create(call, &local->value);
        if (result) {
            free(local);
            return result;
        }
        memcpy(local->name, kind.name, name_size);
        local->destroy = kind.destroy;
        local->on_device = call->device >= 0;
        local->next = shelf->first;
        shelf->first = local;
        owner_add(&shelf->count, 1);
    }
    *value = local->value;
    return 0;
}
