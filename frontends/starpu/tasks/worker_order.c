#include "tasks/worker_order.h"

#include <search.h>

/* The end of a turn. It is kept from the submit of one of the tasks around it to the other's. */
struct handover {
    uint64_t key; /* the worker, then the turn */
    struct milestone *milestone;
    bool is_given, is_taken;
};

static void *handovers; /* the milestones' lock */

static int compare(const void *a, const void *b) {
    const struct handover *left = a, *right = b;
    return (left->key > right->key) - (left->key < right->key);
}

static struct handover *find_or_add(call_site site, unsigned worker, unsigned turn) {
    struct handover wanted = {.key = (uint64_t)worker << 32 | turn};
    struct handover **found = tfind(&wanted, &handovers, compare);
    if (found)
        return *found;
    char name[64];
    snprintf(name, sizeof name, "workerorder %u of worker %u", turn, worker);
    wanted.milestone = milestone_new(name, 0, (rigel_event){0});
    struct handover *made = memcpy(allocate(1, sizeof *made), &wanted, sizeof wanted);
    if (!tsearch(made, &handovers, compare))
        die(site, "out of memory");
    return made;
}

static void free_handover(void *handover) {
    milestone_drop(((struct handover *)handover)->milestone);
    free(handover);
}

static void drop_if_complete(struct handover *handover) {
    if (!handover->is_given || !handover->is_taken)
        return;
    tdelete(handover, &handovers, compare);
    free_handover(handover);
}

rigel_event turn_take(call_site site, const struct starpu_task *task, struct events *after) {
    if (task->workerorder > 1) {
        struct handover *before = find_or_add(site, task->workerid, task->workerorder - 1);
        events_add(after, milestone_event(before->milestone, site));
        before->is_taken = true;
        drop_if_complete(before);
    }
    struct handover *own = find_or_add(site, task->workerid, task->workerorder);
    rigel_event end = milestone_begin(own->milestone, site);
    own->is_given = true;
    drop_if_complete(own);
    return end;
}

void turns_close(void) {
    pthread_mutex_lock(&milestones_lock);
    tdestroy(handovers, free_handover);
    handovers = NULL;
    milestones_unlock();
}
