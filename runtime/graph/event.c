#include "graph/event.h"

#include "data/parking.h"
#include "graph/order.h"

#include <stdlib.h>

struct failure {
    uint64_t serial; /* 0 in an empty place */
    struct cause *cause;
};

/* Failed events, by open addressing. */
static struct {
    struct lock lock;
    atomic_bool any;
    struct failure *table;
    size_t count, room;
    /* Failures that found no memory. All events in their range count as failed, which is safe. */
    uint64_t unlisted_from, unlisted_to;
    struct cause *unlisted;
} failures;

static struct failure *place_of(struct failure *table, size_t room, uint64_t serial) {
    size_t index = (serial * 0x9e3779b97f4a7c15U >> 32) % room;
    while (table[index].serial && table[index].serial != serial)
        index = (index + 1) % room;
    return &table[index];
}

static bool make_room(void) {
    if (2 * failures.count < failures.room)
        return true;
    size_t room = failures.room ? 2 * failures.room : 64;
    struct failure *table = calloc(room, sizeof *table);
    if (!table)
        return false;
    for (size_t i = 0; i < failures.room; i++)
        if (failures.table[i].serial)
            *place_of(table, room, failures.table[i].serial) = failures.table[i];
    free(failures.table);
    failures.table = table;
    failures.room = room;
    return true;
}

void event_note_failure(const struct task *node, struct cause *cause) {
    uint64_t serial = load_relaxed(&node->serial);
    lock_take(&failures.lock);
    if (make_room()) {
        *place_of(failures.table, failures.room, serial) =
            (struct failure){serial, cause_keep(cause)};
        failures.count++;
    } else {
        failures.unlisted_from = failures.unlisted ? MIN(failures.unlisted_from, serial) : serial;
        failures.unlisted_to = MAX(failures.unlisted_to, serial);
        if (!failures.unlisted)
            failures.unlisted = cause_keep(cause);
    }
    store_release(&failures.any, true);
    lock_drop(&failures.lock);
}

struct cause *event_failure(uint64_t serial) {
    if (!serial || !load_acquire(&failures.any))
        return NULL;
    lock_take(&failures.lock);
    struct cause *cause =
        failures.room ? place_of(failures.table, failures.room, serial)->cause : NULL;
    if (!cause && serial >= failures.unlisted_from && serial <= failures.unlisted_to)
        cause = failures.unlisted;
    if (cause)
        cause_keep(cause);
    lock_drop(&failures.lock);
    return cause;
}

struct cause *event_failure_before(const struct task *task) {
    struct cause *cause = NULL;
    for (size_t i = 0; !cause && i < task->extra.after_count; i++)
        cause = event_failure(task->extra.after[i].serial);
    return cause;
}

void events_close(void) {
    for (size_t i = 0; i < failures.room; i++)
        cause_drop(failures.table[i].cause);
    cause_drop(failures.unlisted);
    free(failures.table);
    memset(&failures, 0, sizeof failures);
}

void event_open(struct task *node) {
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
    lock_take(&graph.lock); /* keeps the predecessors' slots from reuse */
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
    lock_drop(&graph.lock);
    return parked;
}
