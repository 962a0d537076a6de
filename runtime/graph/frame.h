/* A frame is what a task has once its body submits: the count of its children, their first failure,
 * and the shadows that they work on (shadows.h).
 *
 * One thread at a time owns a frame: the body's, and after the body has returned, the one that ends
 * the last child. The owner counts new children in `unjoined`, and takes off those that it ends
 * itself, with no locked instruction. Any other thread takes a child off `balance`. Before the
 * owner sleeps or leaves, it adds `unjoined` to `balance`, and on leaving FRAME_LEFT too. So the
 * thread that brings `balance` to zero wakes the owner, and the one that brings it to FRAME_LEFT
 * becomes the owner. All of those are read-modify-writes, so the owner sees what the children did.
 *
 * A frame is reused only under the graph lock or the lock of an open shard, as a slot is. It is
 * freed only at shutdown, so a thief may follow `parent` without any lock. */
#ifndef RIGEL_GRAPH_FRAME_H
#define RIGEL_GRAPH_FRAME_H

#include "base/index_map.h"
#include "data/spans.h"
#include "graph/scope.h"
#include "trace/ticks.h"

#define FRAME_LEFT ((int64_t)1 << 40)

/* A call that ends a view or a handle, and is put off until the children have ended. */
struct deferred_end {
    rigel_handle handle;
    bool ends_view;
    struct site site;
    bool is_own; /* the children have used that handle itself, and no shadow */
};

struct frame {
    /* ---- Set when it is opened. sched/lineage.c may change the first three, under the graph lock.
     */
    LINE_ALIGNED _Atomic(struct frame *) parent; /* NULL at the top */
    _Atomic uint32_t depth;                      /* above its parent's */
    _Atomic int worker_set;                      /* that its children are kept to */
    struct task *task;
    struct scope *scope;
    uint64_t serial;                 /* of the task that opened it */
    uint64_t top_serial;             /* of its highest ancestor in that scope, for cancellation */
    struct event_count *wakeup;      /* where its owner sleeps */
    const struct cpu_worker *worker; /* that runs its body, or NULL */
    _Atomic uint32_t prune_at;       /* see sched/lineage.h */
    bool stays_on_host; /* a simulated stream waits for it, so no descendant may need a device */

    /* ---- Shared ---- */
    LINE_ALIGNED _Atomic int64_t balance;
    _Atomic(struct cause *) cause;
    _Atomic nanos path;    /* the longest critical path of its children; 0 without RIGEL_STATS */
    atomic_bool is_asleep; /* in a wait with nothing to run; for the search for deadlocks */

    /* ---- The owner's ---- */
    bool needs_graph_lock;  /* to close its shadows: `lent` or `ends` may have entries */
    bool is_spoiled;        /* a wait has closed shadows that may have been poisoned */
    bool has_outside_edges; /* a child may wait for a node that is no sibling; graph lock */
    int scratch_worker;     /* whose copies the task has taken out, or -1 */
    int64_t unjoined;
    const rigel_buffer *buffers; /* what the body was given, while it runs */

    /* The owner's too, and kept from use to use. */
    struct handle **shadows; /* those in use, and then the stock */
    size_t shadow_count, stock_end, shadow_room;
    struct span *span_sets[SPAN_SETS];
    struct index_map shadow_index, operand_index; /* only if there are many */
    struct list lent; /* the body's own handles that children may have moved; graph lock */
    struct deferred_end *ends;
    size_t end_count, end_room;
    struct frame *next_free, *next_of_all;
};

/* A worker's unused frames. */
struct frame_stock {
    struct frame *first;
    size_t count;
};

/* The slow parts of the next two. The common stock has a lock of its own. */
struct frame *frame_take_common(struct frame_stock *stock);
void frame_give_common(struct frame_stock *stock, struct frame *frame);

/* An unused frame, or NULL without memory. `stock` may be NULL. */
static inline struct frame *frame_take(struct frame_stock *stock) {
    struct frame *frame = stock ? stock->first : NULL;
    if (unlikely(!frame))
        return frame_take_common(stock);
    stock->first = frame->next_free;
    stock->count--;
    return frame;
}

static inline void frame_give_back(struct frame_stock *stock, struct frame *frame) {
    enum {
        MOST_KEPT = 256
    };
    if (unlikely(!stock || stock->count == MOST_KEPT)) {
        frame_give_common(stock, frame);
        return;
    }
    frame->next_free = stock->first;
    stock->first = frame;
    stock->count++;
}

/* Frees all frames, after calling `empty` for each. */
void frames_close(void (*empty)(struct frame *frame));

/* For the owner: the children that have not ended. */
static inline int64_t frame_pending(const struct frame *frame) {
    return frame->unjoined + load_acquire(&frame->balance);
}

/* For the owner, before it sleeps on `wakeup`. */
static inline void frame_publish(struct frame *frame) {
    if (frame->unjoined)
        atomic_fetch_add(&frame->balance, frame->unjoined);
    frame->unjoined = 0;
}

/* Leaves the frame to whoever ends its last child. False if all have ended already. */
static inline bool frame_leave(struct frame *frame) {
    int64_t added = frame->unjoined + FRAME_LEFT;
    frame->unjoined = 0;
    return atomic_fetch_add(&frame->balance, added) + added != FRAME_LEFT;
}

/* For the thread that has become the owner. */
static inline void frame_take_over(struct frame *frame) {
    if (load_relaxed(&frame->balance) == FRAME_LEFT)
        store_relaxed(&frame->balance, 0);
}

/* Counts a child as ended, for a thread that is not the owner. Returns the parent if it is now this
 * thread's to dispatch. */
static inline struct task *frame_count_finished(struct frame *frame) {
    struct event_count *wakeup = frame->wakeup; /* first: the owner may reuse the frame at once */
    int64_t left = atomic_fetch_sub(&frame->balance, 1) - 1;
    if (left == 0)
        event_count_notify(wakeup);
    if (left != FRAME_LEFT)
        return NULL;
    frame->task->next = NULL;
    return frame->task;
}

/* Makes the cause the frame's, unless it has one. */
void frame_fail(struct frame *frame, struct cause *cause);

/* Whether `frame` is `ancestor` or lies below it. Needs no lock, but `frame` may be stale. */
bool frame_descends_from(const struct frame *frame, const struct frame *ancestor);

/* Is odd while sched/lineage.c changes `parent` and `depth`, and has moved on afterwards. */
extern _Atomic uint64_t lineage_changes;

/* The task that waits for the node to end, or NULL. Needs the graph lock or a shard's. */
struct task *frame_parent_task(const struct task *node);

/* Adds lines that name the nearest ancestors of a child, and the farthest. Graph lock. */
void frame_describe_ancestors(const struct task *child, struct text *text);

/* Under RIGEL_STATS, before a child is inserted: its critical path starts where that of the
 * submitting body stands now. */
static inline void child_note_path(struct task *child) {
    nanos origin = this_thread.path_origin;
    child->path_at_submit = origin ? ticks_from_clock(clock_now()) - origin : 0;
}

/* The scope that a task is in, by itself or through its parent; or NULL. */
static inline struct scope *task_scope(const struct task *task) {
    if (task->special && task->extra.scope)
        return task->extra.scope;
    return task->is_child ? task->parent->scope : NULL;
}

/* Whether rigel_cancel_all or rigel_scope_cancel has come since the task was submitted. In a scope,
 * a child goes by its highest ancestor, so that a recursion stops. */
static inline bool task_is_cancelled(const struct task *task) {
    uint64_t serial = load_relaxed(&task->serial);
    if (serial <= load_relaxed(&graph.cancel_through))
        return true;
    const struct scope *scope = task_scope(task);
    return scope && (task->special && task->extra.scope ? serial : task->parent->top_serial) <=
                        load_relaxed(&scope->cancel_through);
}

/* Tells of a node's failure: its scope and its parent, or else the waits for all tasks. */
void node_report_failure(const struct task *node, struct cause *cause);

/* Where a node is counted. This must be read before its slot is freed. */
struct accounts {
    struct frame *parent;
    struct scope *scope;
    bool has_common_slot;
};

static inline struct accounts accounts_of(const struct task *node) {
    return (struct accounts){task_parent(node), node->special ? node->extra.scope : NULL,
                             node->is_child && node->shard == 0};
}

/* Counts a node of work as finished. Returns its parent if that is now ready to end. */
struct task *accounts_settle(struct accounts accounts);

#endif
