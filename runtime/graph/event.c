#include "graph/event.h"

#include "data/parking.h"
#include "graph/order.h"

#include <search.h>
#include <stdlib.h>

struct failure {
    uint64_t serial;
    struct cause *cause;
};

static struct {
    struct lock lock;
    /* Lets event_failure skip the lock while nothing has failed. event_note_failure sets it before
     * the event completes, so whoever sees that completion sees this too. */
    atomic_bool any;
    void *tree; /* of the failed events, by serial */
    /* Failures that found no memory. All events in their range count as failed, which is safe. */
    uint64_t unlisted_from, unlisted_to;
    struct cause *unlisted;
} failures;

static int compare(const void *a, const void *b) {
    const struct failure *left = a, *right = b;
    return (left->serial > right->serial) - (left->serial < right->serial);
}

void event_note_failure(const struct task *node, struct cause *cause) {
    uint64_t serial = load_relaxed(&node->serial);
    struct failure *failure = malloc(sizeof *failure), **listed = NULL;
    LOCK_SCOPE(&failures.lock);
    if (failure) {
        *failure = (struct failure){serial, cause};
        listed = tsearch(failure, &failures.tree, compare);
    }
    if (listed && *listed == failure)
        cause_keep(cause);
    else
        free(failure);
    if (!listed) {
        failures.unlisted_from = failures.unlisted ? MIN(failures.unlisted_from, serial) : serial;
        failures.unlisted_to = MAX(failures.unlisted_to, serial);
        if (!failures.unlisted)
            failures.unlisted = cause_keep(cause);
    }
    store_release(&failures.any, true);
}

struct cause *event_failure(uint64_t serial) {
    if (!serial || !load_acquire(&failures.any))
        return NULL;
    lock_take(&failures.lock);
    struct failure **listed = tfind(&(struct failure){.serial = serial}, &failures.tree, compare);
    struct cause *cause = listed ? (*listed)->cause : NULL;
    if (!cause && serial >= failures.unlisted_from && serial <= failures.unlisted_to)
        cause = failures.unlisted;
    lock_drop(&failures.lock);
    return cause ? cause_keep(cause) : NULL;
}

struct cause *event_failure_before(const struct task *task) {
    struct cause *cause = NULL;
    for (size_t i = 0; !cause && i < task->extra.after_count; i++)
        cause = event_failure(task->extra.after[i].serial);
    return cause;
}

static void forget(void *failure) {
    cause_drop(((struct failure *)failure)->cause);
    free(failure);
}

void events_close(void) {
    tdestroy(failures.tree, forget);
    cause_drop(failures.unlisted);
    memset(&failures, 0, sizeof failures);
}

void event_open(struct task *node) {
    assert_held(&graph.lock);
    task_extra(node)->has_event = true;
    order_insert(node);
    list_insert_before(&graph.open, &node->extra.open);
    atomic_fetch_add(&graph.other_slots, 1);
    graph.changes++;
}

struct task *event_find_unsignalled(rigel_event event) {
    rigel_status status;
    struct task *node = slot_of_event(event, &status);
    if (status)
        return NULL;
    if (!node)
        fail(RIGEL_EINVAL,
             event.serial ? "the event is complete already" : "the event was never created");
    else if (node->kind != TASK_EVENT)
        fail(RIGEL_EINVAL, "the event belongs to %s, which alone completes it",
             task_label(node).chars);
    else if (list_is_empty(&node->extra.open))
        fail(RIGEL_EINVAL, "%s is signalled already, or a task will signal it",
             task_label(node).chars);
    else
        return node;
    return NULL;
}

void event_claim(struct task *node) {
    assert_held(&graph.lock);
    list_remove(&node->extra.open);
    graph.changes++;
}

struct task *event_complete(struct task *node, struct cause *cause) {
    if (cause)
        event_note_failure(node, cause);
    task_mark_finished(node);
    struct task *ready = order_release(node);
    slot_free(node);
    atomic_fetch_sub(&graph.other_slots, 1);
    return ready;
}

bool task_park_on_events(struct task *task, const struct device *device, uint64_t *waits) {
    if (!task->extra.after_count || devices.count == 0)
        return false;
    bool parked = false;
    GRAPH_LOCK_SCOPE; /* keeps the predecessors' slots from reuse */
    for (size_t i = 0; !parked && i < task->extra.after_count; i++) {
        const struct task *node =
            slot_if_live(task->extra.after[i].node, task->extra.after[i].serial);
        struct stamp stamp = node ? node->extra.issue.stamp : (struct stamp){0};
        if (stamp_is_retired(stamp))
            continue;
        if (waits && stamp.stream->device == device) {
            uint64_t *wait = &waits[stamp.stream->index];
            *wait = MAX(*wait, stamp.ticket);
        } else {
            parked = park_behind(stamp, &task->parked);
        }
    }
    return parked;
}
