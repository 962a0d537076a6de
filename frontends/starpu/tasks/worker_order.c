#include "tasks/worker_order.h"

#include <search.h>

/* The end of a turn. It is kept from the submit of one of the tasks around it to the other's. */
struct position {
    uint64_t key; /* the worker, then the turn */
    struct sync_point *sync_point;
    bool has_task, has_successor;
};

static void *positions; /* the milestones' lock */

static int compare(const void *a, const void *b) {
    const struct position *left = a, *right = b;
    return (left->key > right->key) - (left->key < right->key);
}

static struct position *find_or_add(call_site site, unsigned worker, unsigned order) {
    struct position wanted = {.key = (uint64_t)worker << 32 | order};
    struct position **found = tfind(&wanted, &positions, compare);
    if (found)
        return *found;
    char name[64];
    snprintf(name, sizeof name, "workerorder %u of worker %u", order, worker);
    wanted.sync_point = sync_point_new(name, 0, (rigel_event){0});
    struct position *made = memcpy(allocate(1, sizeof *made), &wanted, sizeof wanted);
    if (!tsearch(made, &positions, compare))
        die(site, "out of memory");
    return made;
}

static void free_position(void *position) {
    sync_point_drop(((struct position *)position)->sync_point);
    free(position);
}

static void drop_if_complete(struct position *position) {
    if (!position->has_task || !position->has_successor)
        return;
    tdelete(position, &positions, compare);
    free_position(position);
}

rigel_event worker_order_take(call_site site, const struct starpu_task *task,
                              struct events *after) {
    if (task->workerorder > 1) {
        struct position *before = find_or_add(site, task->workerid, task->workerorder - 1);
        events_add(after, sync_point_event(before->sync_point, site));
        before->has_successor = true;
        drop_if_complete(before);
    }
    struct position *own = find_or_add(site, task->workerid, task->workerorder);
    rigel_event end = sync_point_begin(own->sync_point, site);
    own->has_task = true;
    drop_if_complete(own);
    return end;
}

void worker_orders_close(void) {
    pthread_mutex_lock(&sync_points_lock);
    tdestroy(positions, free_position);
    positions = NULL;
    sync_points_unlock();
}
