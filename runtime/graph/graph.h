/* The graph's shared state, and its pool of slots. Submitting threads take slots under the graph
 * lock, and the thread that ends a node frees its slot without it.
 *
 * Slots form a ring. Freeing one is a single store of its phase, with release order. slot_take
 * walks on until it loads that phase, and so sees all that the last owner did. There is no free
 * list for workers to contend on.
 *
 * Threads that submit side by side do so in shards, each with a lock and a ring of slots of its
 * own. The lock of an open shard lets a thread read what the graph lock covers, and change the
 * order of the handles that the shard owns. graph_lock closes all shards, so whoever has the graph
 * lock has everything. A shard that is needed again opens itself: see shard.h. */
#ifndef RIGEL_GRAPH_GRAPH_H
#define RIGEL_GRAPH_GRAPH_H

#include "graph/phase.h"
#include "graph/readers.h"

enum {
    NODE_WAKEUPS = 4096, /* event counts that the slots share: see graph_wakeup_for */
    PROGRAM_SHARDS = 16, /* the first ones; further threads share them, as do workers beyond 239 */
    MOST_SHARDS = 255
};

/* The nodes of work that one thread has finished, in a cache line of its own. */
struct tally {
    LINE_ALIGNED _Atomic uint64_t finished;
};

/* Its lock covers the first group. A shard is open while it has serials left. */
struct shard {
    LINE_ALIGNED struct lock lock;
    uint8_t number;
    uint64_t last_serial, serial_limit;
    size_t credit; /* tasks, other than children, that it may add before the window is counted */
    struct readers_stock readers;
    struct pool slots;
    size_t cursor, found; /* the slot to try next, and the free ones found in this lap */

    bool is_listed; /* in `graph.open_shards`; graph lock */
    struct shard *next_open;

    LINE_ALIGNED _Atomic uint64_t submitted; /* as the graph's */
};

struct graph {
    /* Covers every handle's ordering, the reuse of slots, holds, events and waiters. */
    LINE_ALIGNED struct lock lock;
    bool accepting; /* between init and shutdown */
    size_t credit;  /* slots that may be taken before counting again */
    size_t cursor;  /* the slot that slot_take tries next */
    uint64_t last_serial;
    uint64_t last_call; /* see struct implicit_tasks */
    struct pool slots;
    struct shard *open_shards;
    struct frame *adopter; /* the nodes that are prepared meanwhile are its children */

    LINE_ALIGNED _Atomic uint64_t submitted; /* nodes that count as in flight; under the lock */
    size_t window;                           /* the setting, or more while nothing can run */
    size_t usual_window;                     /* what it goes back to after growing */
    /* Counts changes to holds, events and waiters. A deadlock search is repeated only if this or
     * `last_serial` has moved. */
    uint64_t changes;
    /* The holds, except external ones that are not granted yet, and the events that nothing has
     * signalled or promised to. */
    struct list open;
    bool has_outside_edges; /* some frame has had, since the start */
    struct list unsettled;  /* of handles' features: see api/settle.h */

    LINE_ALIGNED _Atomic uint64_t cancel_through; /* tasks up to this serial do not start */
    uint64_t first_serial;                        /* the first serial since Rigel was started */
    struct tally *tallies;                        /* one for each CPU worker */
    struct shard *shards;                         /* by number; 0 is not used */
    size_t shard_count;
    _Atomic size_t counting_shards; /* those from here on have only ever submitted children */
    atomic_bool has_time_limits;

    /* Bodies, which cannot be made to wait, have filled the window twice over. sched/cpu_queues.c
     * then runs the newest task first, and clears this. */
    atomic_bool is_overfull;

    struct tally shared_tally;  /* for all other threads */
    _Atomic size_t other_slots; /* in use but not in flight, as by holds and children */
    _Atomic size_t zombies;     /* tasks that timed out and still run */

    LINE_ALIGNED struct event_count wakeup; /* program threads that wait for all work sleep here */
    _Atomic int waiting_for_all;            /* how many do: see graph_announce_idle */
    _Atomic int finishing_calls;            /* see entry_unlock_and_finish */
    LINE_ALIGNED struct event_count node_wakeups[NODE_WAKEUPS];
};

extern struct graph graph;

/* The slow part of graph_lock, and its step for one shard. */
void graph_close_shards(void);
void graph_close_shard(struct shard *shard);

static inline void graph_lock(void) {
    lock_take(&graph.lock);
    if (unlikely(graph.open_shards))
        graph_close_shards();
}

static inline void graph_unlock(void) {
    lock_drop(&graph.lock);
}

/* Holds the graph lock until the end of the enclosing block. */
#define GRAPH_LOCK_SCOPE                                                       \
    __attribute__((cleanup(lock_drop_at_scope_end))) struct lock *scope_lock = \
        (graph_lock(), &graph.lock)

/* Where a thread that waits for this node sleeps. With a single event count, the end of each node
 * would wake every waiting thread. */
static inline struct event_count *graph_wakeup_for(const struct task *node) {
    return &graph.node_wakeups[node->slot % NODE_WAKEUPS];
}

rigel_status graph_open(void);
void graph_close(void);

/* The nodes of work that are submitted and not finished. Never less than the truth. */
uint64_t graph_in_flight(void);

/* In tasks: how far the window drains before a thread that waits for it goes on, and how far it may
 * be overshot. A submitter that wakes takes a worker's core, and all that waits for that worker's
 * task stands still meanwhile, so its turns are short. Graph lock. */
static inline size_t graph_window_slack(void) {
    return graph.window / 64 + 1;
}

/* Wakes the threads that wait for all work, if none is left. A thread calls it when it has added to
 * a tally and finds no more to do. */
void graph_announce_idle(void);

/* Counts a node of work as finished, once nothing more is to be done for it. */
void graph_count_finished(void);

/* The rest needs the graph lock, unless it says otherwise. */

/* Makes `credit` positive. RIGEL_EBUSY if the window is full and the caller `may_wait`. */
rigel_status graph_renew_credit(bool may_wait);

/* Puts a handle that has features on the list of api/settle.h, or takes it off. Doing either twice
 * is harmless. */
void graph_note_unsettled(struct handle *handle);
void graph_note_settled(struct features *features);

static inline struct task *slot_at(size_t index) {
    return pool_at(&graph.slots, index, sizeof(struct task));
}

/* Undoes what the slot's last task left behind. The lock is that of the stock. */
void slot_clean(struct task *task, struct readers_stock *stock);
/* Likewise, but only for the counters that it closed. */
void slot_recycle_readers(struct task *task, struct readers_stock *stock);

/* The next free slot, with a new serial. It stays free until order_insert. Needs credit. */
static inline struct task *slot_take(void) {
    assert_held(&graph.lock);
    struct task *task;
    do {
        task = slot_at(graph.cursor);
        if (++graph.cursor == graph.slots.count)
            graph.cursor = 0;
    } while (unlikely(task_phase(task) != PHASE_FREE));
    graph.credit--;

    if (unlikely(task->special || task->closed_readers))
        slot_clean(task, &common_readers);
    store_release(&task->serial, ++graph.last_serial);
    return task;
}

/* Prefetches a slot that is soon to be taken, since a worker's cache had it last. Its task will
 * likely need as many bytes as the current one. */
static inline void slot_prefetch_ahead(size_t bytes) {
    enum {
        AHEAD = 4
    };
    const char *slot =
        (const char *)slot_at(graph.cursor + AHEAD < graph.slots.count ? graph.cursor + AHEAD : 0);
    prefetch_to_write(slot);
    prefetch_to_write(slot + CACHE_LINE);
    for (size_t at = 2 * (size_t)CACHE_LINE; at < MIN(bytes, offsetof(struct task, extra));
         at += CACHE_LINE)
        prefetch_to_write(slot + at);
}

/* Memory for a payload above TASK_PAYLOAD, kept with the slot; or NULL. */
char *slot_extend(struct task *task, size_t bytes);

/* Returns `task` if that slot still holds the live node with this serial, and otherwise NULL. */
static inline struct task *slot_if_live(struct task *task, uint64_t serial) {
    return task && !task_is(task, IN(FREE) | IN(ZOMBIE)) && load_acquire(&task->serial) == serial
               ? task
               : NULL;
}

/* The node of an event value: NULL if it is complete, or with a failure in `*status`. */
struct task *slot_of_event(rigel_event event, rigel_status *status);

/* Iterates over the live nodes, from NULL to NULL. They may still end at any moment. */
struct task *slot_next_live(const struct task *node);
#define EACH_NODE(node) for (struct task * (node) = NULL; ((node) = slot_next_live(node));)

/* These need no lock. */

/* Frees the slot of a node that has ended, and wakes the threads that wait for its event. */
void slot_free(struct task *task);

/* Wakes the threads that wait for a task that has timed out. Its slot stays in use. */
void slot_keep_as_zombie(struct task *task);

/* For a slot that two threads use: a zombie's (task_reap), or that of a hold with a callback
 * (hold_free). The second to let go gets true, sees all that the first did, and must free it. */
static inline bool slot_let_go(struct task *task) {
    return atomic_exchange(&task->extra.is_half_free, true);
}

#endif
