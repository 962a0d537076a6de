#include "graph/graph.h"

#include "base/arena.h"
#include "base/settings.h"
#include "device/workers.h"

#include <stdlib.h>

enum {
    SPARE_SLOTS = 512,         /* so that credit is seldom renewed even when little is in flight */
    EXTENSION_SLACK = 16 << 20 /* bytes of extensions that free slots may keep */
};

struct graph graph = {.open = LIST_INIT(graph.open), .unsettled = LIST_INIT(graph.unsettled)};

/* The bytes of all slots' extensions, and of those that the last sweep found in use. Graph lock. */
static size_t extension_bytes, extension_bytes_in_use;

rigel_status graph_open(void) {
    graph.window = graph.usual_window = (size_t)settings.window;
    graph.first_serial = graph.last_serial + 1;
    rigel_status status = ARENA_ALLOC(graph.tallies, cpus.thread_count);
    size_t count = 1 + MIN(PROGRAM_SHARDS + (size_t)cpus.thread_count, MOST_SHARDS);
    if (!status)
        status = ARENA_ALLOC(graph.shards, count);
    for (; !status && graph.shard_count < count; graph.shard_count++)
        graph.shards[graph.shard_count].number = (uint8_t)graph.shard_count;
    return status;
}

void graph_close(void) {
    for (size_t i = 0; i < graph.slots.count; i++)
        free(slot_at(i)->extension);
    pool_free(&graph.slots);
    for (; graph.shard_count; graph.shard_count--)
        pool_free(&graph.shards[graph.shard_count - 1].slots);
    graph.open_shards = NULL;
    graph.has_outside_edges = false;
    store_relaxed(&graph.counting_shards, 0);
    store_relaxed(&graph.has_time_limits, false);
    readers_close();
    graph.credit = graph.cursor = 0;
    extension_bytes = extension_bytes_in_use = 0;
    list_init(&graph.open);
    store_relaxed(&graph.submitted, 0);
    store_relaxed(&graph.shared_tally.finished, 0);
    store_relaxed(&graph.other_slots, 0);
    store_relaxed(&graph.is_overfull, false);
}

/* A shard's thread may be in the middle of a submit, which this waits for. */
void graph_close_shard(struct shard *shard) {
    assert_held(&graph.lock);
    LOCK_SCOPE(&shard->lock);
    shard->serial_limit = shard->last_serial;
}

void graph_close_shards(void) {
    for (struct shard *shard; (shard = graph.open_shards);) {
        graph.open_shards = shard->next_open;
        shard->is_listed = false;
        graph_close_shard(shard);
    }
}

uint64_t graph_in_flight(void) {
    uint64_t finished = atomic_load(&graph.shared_tally.finished);
    for (int i = 0; i < cpus.thread_count; i++)
        finished += atomic_load(&graph.tallies[i].finished);
    /* `submitted` is loaded last, so that it includes every node that the tallies counted. */
    uint64_t submitted = atomic_load(&graph.submitted);
    for (size_t i = atomic_load(&graph.counting_shards); i-- > 1;)
        submitted += atomic_load(&graph.shards[i].submitted);
    return submitted - finished;
}

void graph_announce_idle(void) {
    /* wait_until and wait_for_window add to `waiting_for_all`, and then read the tallies. This is a
     * read-modify-write too, so either the waiter sees this thread's tally or this thread sees the
     * waiter. */
    if (atomic_fetch_add(&graph.waiting_for_all, 0) > 0 && graph_in_flight() == 0)
        event_count_notify(&graph.wakeup);
}

/* A CPU worker announces that it is idle only when it finds no more to do. */
void graph_count_finished(void) {
    if (this_thread.tally) {
        owner_add(&this_thread.tally->finished, 1);
        return;
    }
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

struct task *slot_next_live(const struct task *node) {
    assert_held(&graph.lock);
    size_t index = node ? node->slot + 1 : 0;
    for (size_t shard = node ? node->shard : 0; shard < graph.shard_count; shard++, index = 0) {
        const struct pool *slots = shard ? &graph.shards[shard].slots : &graph.slots;
        for (; index < slots->count; index++) {
            struct task *next = pool_at(slots, index, sizeof *next);
            if (!task_is(next, IN(FREE) | IN(ZOMBIE)))
                return next;
        }
    }
    return NULL;
}

void slot_recycle_readers(struct task *task, struct readers_stock *stock) {
    for (size_t i = 0; task->closed_readers && i < task->operand_count; i++)
        if (task->operands[i].rank == RANK_EXCLUSIVE && task_links(task)[i].readers)
            readers_give_back(stock, task_links(task)[i].readers);
    task->closed_readers = false;
}

void slot_clean(struct task *task, struct readers_stock *stock) {
    slot_recycle_readers(task, stock);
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

/* Frees the extensions of all free slots. */
static void sweep_extensions(void) {
    for (size_t i = 0; i < graph.slots.count; i++) {
        struct task *task = slot_at(i);
        if (task->extension && task_phase(task) == PHASE_FREE) {
            slot_clean(task, &common_readers);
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

/* The caller has just stored the phase, and this loads `waiters`. A waiter adds to `waiters` in
 * event_count_prepare, and then loads the phase. All four are sequentially consistent, so one side
 * sees the other. Only loading keeps the workers from passing this cache line around at every
 * event. */
static void slot_wake_waiters(struct event_count *wakeup) {
    if (atomic_load(&wakeup->waiters))
        event_count_notify(wakeup);
}

void slot_free(struct task *task) {
    cause_drop(task->extra.cause);
    if (!task->extra.has_event) {
        task_mark_free(task, memory_order_release);
        return;
    }
    struct event_count *wakeup = graph_wakeup_for(task); /* first: a free slot may be reused */
    task_mark_free(task, memory_order_seq_cst);
    slot_wake_waiters(wakeup);
}

void slot_keep_as_zombie(struct task *task) {
    task_mark_zombie(task);
    slot_wake_waiters(graph_wakeup_for(task));
}

struct task *slot_of_event(rigel_event event, rigel_status *status) {
    assert_held(&graph.lock);
    *status = RIGEL_OK;
    if (event.serial == 0 && event.slot == 0)
        return NULL;
    if (event.serial < graph.first_serial || event.serial > graph.last_serial ||
        event.slot >= graph.slots.count) {
        *status = fail(RIGEL_EINVAL, "the event was never made, or Rigel was shut down since");
        return NULL;
    }
    return slot_if_live(slot_at(event.slot), event.serial);
}
