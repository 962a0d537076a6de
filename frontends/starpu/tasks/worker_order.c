#include "tasks/worker_order.h"

#include "base/table.h"

/* One number in a worker's order. It is kept until both its own task and the next one have been
 * submitted. */
struct position {
    struct table_entry entry; /* its key is the worker, then the workerorder */
    struct sync_point *sync_point;
    bool has_task, has_successor;
};

static struct table positions; /* under the sync points' lock */

static struct position *find_or_add(unsigned worker, unsigned order) {
    uint64_t key = (uint64_t)worker << 32 | order;
    struct position *position = table_find(&positions, key);
    if (!position) {
        char name[64];
        snprintf(name, sizeof name, "workerorder %u of worker %u", order, worker);
        position = allocate(1, sizeof *position);
        position->entry.key = key;
        position->sync_point = sync_point_new(name, 0, (rigel_event){0});
        table_add(&positions, &position->entry);
    }
    return position;
}

static void free_position(void *position) {
    sync_point_drop(((struct position *)position)->sync_point);
    free(position);
}

static void drop_if_complete(struct position *position) {
    if (!position->has_task || !position->has_successor)
        return;
    table_remove(&positions, &position->entry);
    free_position(position);
}

rigel_event worker_order_take(call_site site, const struct starpu_task *task,
                              struct events *after) {
    if (task->workerorder > 1) {
        struct position *before = find_or_add(task->workerid, task->workerorder - 1);
        events_add(after, sync_point_event(before->sync_point, site));
        before->has_successor = true;
        drop_if_complete(before);
    }
    struct position *own = find_or_add(task->workerid, task->workerorder);
    rigel_event end = sync_point_begin(own->sync_point, site);
    own->has_task = true;
    drop_if_complete(own);
    return end;
}

void worker_orders_close(void) {
    pthread_mutex_lock(&sync_points_lock);
    table_clear(&positions, free_position);
    sync_points_unlock();
}
