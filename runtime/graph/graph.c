#include "graph/graph.h"

#include "base/settings.h"
#include "graph/order.h"

#include <stdlib.h>

enum {
    SPARE_SLOTS = 512,         /* so that counting is rare even when little is in flight */
    EXTENSION_SLACK = 16 << 20 /* bytes that free slots may keep */
};

struct graph graph = {.open = LIST_INIT(graph.open), .unsettled = LIST_INIT(graph.unsettled)};

static size_t extension_bytes, extension_bytes_in_use; /* graph lock; the second as last counted */

rigel_status graph_open(size_t cpu_workers) {
    graph.tallies = calloc_lines(cpu_workers, sizeof *graph.tallies);
    if (!graph.tallies)
        return fail(RIGEL_ENOMEM, "out of memory for the workers' counts");
    graph.tally_count = cpu_workers;
    graph.window = graph.usual_window = (size_t)settings.window;
    graph.first_serial = graph.last_serial + 1;
    return RIGEL_OK;
}

void graph_close(void) {
    for (size_t i = 0; i < graph.slots.count; i++)
        free(slot_at(i)->extension);
    pool_free(&graph.slots);
    order_close();
    free(graph.tallies);
    graph.tallies = NULL;
    graph.tally_count = graph.credit = graph.cursor = 0;
    extension_bytes = extension_bytes_in_use = 0;
    list_init(&graph.open);
    store_relaxed(&graph.submitted, 0);
    store_relaxed(&graph.shared_tally.finished, 0);
    store_relaxed(&graph.other_slots, 0);
    store_relaxed(&graph.is_overfull, false);
}

uint64_t graph_in_flight(void) {
    uint64_t finished = atomic_load(&graph.shared_tally.finished);
    for (size_t i = 0; i < graph.tally_count; i++)
        finished += atomic_load(&graph.tallies[i].finished);
    return atomic_load(&graph.submitted) - finished; /* last, to cover all that was counted */
}

void graph_announce_idle(void) {
    /* A read-modify-write, like the waiter's: either it sees our tally or we see it. */
    if (atomic_fetch_add(&graph.waiting_for_all, 0) > 0 && graph_in_flight() == 0)
        event_count_notify(&graph.wakeup);
}

void graph_count_finished(void) {
    atomic_fetch_add(&graph.shared_tally.finished, 1);
    graph_announce_idle();
}

static bool add_slots(void) {
    size_t first = graph.slots.count;
    if (first > UINT32_MAX - POOL_CHUNK || !pool_grow(&graph.slots, sizeof(struct task)))
        return false;
    for (size_t i = first; i < graph.slots.count; i++)
        slot_at(i)->slot = (uint32_t)i;
    return true;
}

rigel_status graph_renew_credit(bool may_wait) {
    assert_held(&graph.lock);
    size_t in_flight = graph_in_flight();
    if (in_flight < graph.usual_window)
        graph.window = graph.usual_window;
    if (may_wait && in_flight >= graph.window)
        return RIGEL_EBUSY;
    if (in_flight >= 2 * graph.window && !load_relaxed(&graph.is_overfull))
        store_relaxed(&graph.is_overfull, true);

    /* A third of the ring stays free, which bounds the walk to the next free slot. */
    size_t occupied = in_flight + atomic_load(&graph.other_slots);
    size_t old_count = graph.slots.count;
    while (graph.slots.count < occupied + occupied / 2 + MIN(SPARE_SLOTS, graph.window + 1))
        if (!add_slots())
            return fail(RIGEL_ENOMEM, "out of memory with %zu tasks pending", in_flight);
    if (graph.slots.count > old_count)
        graph.cursor = old_count;

    /* Overshooting the window a little keeps a nearly full one from being counted at every task. */
    size_t room = MAX(graph.window - MIN(in_flight, graph.window), graph_window_slack());
    graph.credit = MIN(room, (graph.slots.count - occupied) / 2);
    return RIGEL_OK;
}

void graph_note_unsettled(struct handle *handle) {
    assert_held(&graph.lock);
    struct features *features = handle->features;
    if (!features->unsettled_handle)
        list_insert_before(&graph.unsettled, &features->unsettled);
    features->unsettled_handle = handle;
}

void graph_note_settled(struct features *features) {
    assert_held(&graph.lock);
    if (features->unsettled_handle)
        list_remove(&features->unsettled);
    features->unsettled_handle = NULL;
}

void slot_clean(struct task *task) {
    assert_held(&graph.lock);
    if (task->closed_readers)
        order_recycle_readers(task);
    if (task->special)
        task->extra = (struct task_extra){0};
    task->special = false;
}

static void drop_extension(struct task *task) {
    extension_bytes -= task->extension_size;
    free(task->extension);
    task->extension = NULL;
    task->extension_size = 0;
}

static void sweep_extensions(void) {
    for (size_t i = 0; i < graph.slots.count; i++) {
        struct task *task = slot_at(i);
        if (task->extension && load_acquire(&task->state) == 0) {
            slot_clean(task);
            drop_extension(task);
        }
    }
    extension_bytes_in_use = extension_bytes;
}

char *slot_extend(struct task *task, size_t bytes) {
    assert_held(&graph.lock);
    if (bytes <= task->extension_size)
        return task->extension;
    drop_extension(task);
    if (extension_bytes > 2 * extension_bytes_in_use + EXTENSION_SLACK)
        sweep_extensions();
    bytes = (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    task->extension = aligned_alloc(CACHE_LINE, bytes);
    task->extension_size = task->extension ? (uint32_t)bytes : 0;
    extension_bytes += task->extension_size;
    return task->extension;
}

void slot_free(struct task *task) {
    cause_drop(task->extra.cause);
    struct event_count *wakeup =
        graph_wakeup_for(task); /* first: shutdown may free the slot once it is free */
    if (atomic_exchange(&task->state, 0) & TASK_WATCHED)
        event_count_notify(wakeup);
}

bool slot_let_go(struct task *task) {
    return atomic_fetch_or(&task->state, TASK_HALF_FREE) & TASK_HALF_FREE;
}

void slot_mark_ended(struct task *task) {
    if (atomic_fetch_or(&task->state, TASK_ENDED) & TASK_WATCHED)
        event_count_notify(graph_wakeup_for(task));
}
