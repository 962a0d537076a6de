#include "graph/order.h"

#include "base/settings.h"
#include "graph/dot.h"
#include "graph/frame.h"

void order_forget(struct handle *handle, struct readers_stock *stock) {
    /* A counter may be left by a withdrawn reader, or by readers that no writer followed. */
    if (handle->order.readers) {
        store_relaxed(&handle->order.readers->outstanding, 0);
        readers_give_back(stock, handle->order.readers);
    }
}

/* Adds an edge from the predecessor to `task`, in a race with order_release. False if the
 * predecessor has released its successors already, or its slot no longer has that serial. */
static inline bool follow(struct task *predecessor, uint64_t serial, struct edge *edge,
                          struct task *task) {
    if (!predecessor || load_relaxed(&predecessor->serial) != serial)
        return false;
    edge->successor = task;
    edge->next = load_acquire(&predecessor->successors);
    while (edge->next != SUCCESSORS_CLOSED)
        if (atomic_compare_exchange_weak_explicit(&predecessor->successors, &edge->next, edge,
                                                  memory_order_acq_rel, memory_order_acquire))
            return true;
    return false;
}

/* This and the next two functions return whether the task has to wait. */
static inline bool link_reader(struct task *task, struct link *link, struct ordering *order,
                               struct readers_stock *stock) {
    if (!order->readers)
        order->readers = readers_take(stock);
    link->readers = order->readers;
    order->reader_count++;
    if (follow(order->writer, order->writer_serial, &link->edge, task))
        return true;
    order->writer = NULL; /* spares the next readers a look at its slot */
    return false;
}

static inline bool close_readers(struct task *task, struct link *link, struct ordering *order) {
    int64_t count = order->reader_count;
    order->reader_count = 0;
    /* Once all the readers are done nobody else can touch the counter, so it is kept for the next
     * readers. */
    if (load_acquire(&order->readers->outstanding) == -count) {
        store_relaxed(&order->readers->outstanding, 0);
        return false;
    }
    /* This races with the readers' subtraction in order_release: see readers.h. */
    link->readers = order->readers;
    link->readers->closer = task;
    task->closed_readers = true;
    order->readers = NULL;
    return atomic_fetch_add_explicit(&link->readers->outstanding, count, memory_order_acq_rel) !=
           -count;
}

static inline bool link_writer(struct task *task, struct link *link, struct ordering *order) {
    link->readers = NULL;
    /* The readers follow the last writer, so following them is enough. */
    bool waits = order->reader_count
                     ? close_readers(task, link, order)
                     : follow(order->writer, order->writer_serial, &link->edge, task);
    order->writer = task;
    order->writer_serial = load_relaxed(&task->serial);

    return waits;
}

/* Writers that share their place with others give the handle contents all the same. */
static COLD void note_sharing_writers(const struct task *task) {
    for (size_t i = 0; i < task->operand_count; i++) {
        const struct operand *operand = &task->operands[i];
        struct ordering *order = &operand->handle->order;
        if ((operand->role & (RIGEL_LOOSE | RIGEL_BYPASS)) && (operand->mode & RIGEL_WRITE))
            order->contents = CONTENTS_FULL;
    }
}

static ALWAYS_INLINE void count_node(const struct task *task, bool is_fast_path,
                                     struct shard *shard) {
    if (!task->is_child) {
        if (is_fast_path || task_is_work(task))
            owner_add(shard ? &shard->submitted : &graph.submitted, 1);
        return;
    }
    task->parent->unjoined++;
    if (!shard)
        atomic_fetch_add(&graph.other_slots, 1);
}

/* `is_fast_path` is a constant, so the fast path's copies have none of the tests that it skips.
 * `shard` is NULL under the graph lock. */
static ALWAYS_INLINE bool insert(struct task *task, bool is_fast_path, struct shard *shard) {
    uint32_t count = task->operand_count;
    uint32_t after_count = 0;
    if (!is_fast_path && task->special) {
        after_count = task->extra.after_count;
        if (task->extra.is_unordered)
            note_sharing_writers(task);
        if (settings.graph)
            dot_add(task);
    }
    if (!is_fast_path && unlikely(task->is_child) && settings.stats)
        child_note_path(task);
    uint32_t edges = count + after_count, needless = 0;
    store_relaxed(&task->successors, NULL);
    store_relaxed(&task->pending, edges);
    task_mark_waiting(task);
    count_node(task, is_fast_path, shard);

    for (uint32_t i = 0; i < count; i++) {
        const struct operand *operand = &task->operands[i];
        struct link *link = &task_links(task)[i];
        if (!shard)
            store_relaxed(&operand->handle->order.shard, 0);
        if (operand->rank == RANK_EXCLUSIVE) {
            if ((operand->mode & RIGEL_WRITE) && (is_fast_path || task->kind != TASK_SWITCH))
                operand->handle->order.contents =
                    is_fast_path || task->kind != TASK_DISCARD ? CONTENTS_FULL : CONTENTS_NONE;
            needless += !link_writer(task, link, &operand->handle->order);
        } else {
            needless += operand->rank == RANK_NONE ||
                        !link_reader(task, link, &operand->handle->order,
                                     shard ? &shard->readers : &common_readers);
        }
    }
    for (uint32_t i = 0; i < after_count; i++) {
        struct after *after = &task->extra.after[i];
        needless += !follow(after->node, after->serial, &after->edge, task);
    }

    /* If no edge was linked, no other thread touches `pending`. Otherwise this races with
     * release_one, and whoever brings it to zero owns the node. */
    if (needless == edges)
        store_relaxed(&task->pending, 0);
    else if (!needless ||
             atomic_fetch_sub_explicit(&task->pending, needless, memory_order_acq_rel) != needless)
        return false;
    task_mark_ready(task);
    return true;
}

bool order_insert(struct task *task) {
    assert_held(&graph.lock);
    return insert(task, false, NULL);
}

bool order_insert_fast(struct task *task) {
    assert_held(&graph.lock);
    return insert(task, true, NULL);
}

bool order_insert_in_shard(struct task *task, struct shard *shard) {
    assert_held(&shard->lock);
    return insert(task, true, shard);
}

bool order_postpone(struct task *task) {
    assert_held(&graph.lock);
    assert(task_phase(task) == PHASE_DEFERRED);
    struct after *after = &task->extra.ends_after;
    store_relaxed(&task->pending, 1);
    graph.changes++;
    if (follow(after->node, after->serial, &after->edge, task))
        return true;
    store_relaxed(&task->pending, 0);
    return false;
}

/* The counter of the plain readers that follow a granted hold; NULL if anything else does. */
static struct readers *readers_behind(const struct task *hold) {
    struct readers *readers = NULL;
    for (struct edge *edge = load_acquire(&hold->successors); edge; edge = edge->next) {
        const struct link *link = CONTAINER_OF(edge, struct link, edge);
        if (link >= task_links(edge->successor) + edge->successor->operand_count)
            return NULL; /* the edge is one of its `after`, which lie behind the links */
        const struct operand *operand =
            &edge->successor->operands[link - task_links(edge->successor)];
        if (operand->rank != RANK_SHARED ||
            ((operand->mode & RIGEL_WRITE) && !operand_is_scratch(operand)))
            return NULL;
        readers = link->readers;
    }
    return readers;
}

struct task *order_weaken(struct task *hold) {
    assert_held(&graph.lock);
    assert(task_phase(hold) == PHASE_GRANTED);
    struct operand *operand = hold->operands;
    struct ordering *order = &operand->handle->order;
    bool is_last = order->writer == hold && order->writer_serial == load_relaxed(&hold->serial);
    struct readers *readers = operand->rank == RANK_EXCLUSIVE ? readers_behind(hold) : NULL;
    if (is_last ? order->sharers >= SHARED_BY_COMMUTERS : !readers)
        return NULL; /* only writers wait for the hold, so weakening it gains nothing */
    if (hold->closed_readers)
        slot_recycle_readers(hold, &common_readers);
    if (is_last) {
        if (!order->readers && !readers_reserve(1))
            return NULL;
        readers = order->readers = order->readers ? order->readers : readers_take(&common_readers);
        order->reader_count++;
        order->writer = NULL;
    } else {
        atomic_fetch_add(&readers->outstanding, 1); /* the closer has added the other readers */
    }
    struct task *ready = order_release(hold);
    store_release(&hold->successors, NULL);
    *operand = (struct operand){operand->handle, RIGEL_READ, RANK_SHARED, 0, 0};
    task_links(hold)->readers = readers;
    graph.changes++;
    return ready;
}

bool order_is_current_reader(const struct task *hold) {
    return hold->operands->rank == RANK_SHARED &&
           task_links(hold)->readers == hold->operands->handle->order.readers;
}

void order_lift_reader(struct task *hold) {
    assert_held(&graph.lock);
    hold->operands->handle->order.reader_count--;
}

/* readers_take cannot fail here: the node that passed the hold has stocked a counter for each of
 * its operands, and taken none. */
void order_restore_reader(struct task *hold) {
    assert_held(&graph.lock);
    struct ordering *order = &hold->operands->handle->order;
    if (!order->readers)
        order->readers = readers_take(&common_readers);
    task_links(hold)->readers = order->readers;
    order->reader_count++;
}

bool order_is_clear(const struct handle *handle, unsigned mode) {
    assert_held(&graph.lock);
    const struct ordering *order = &handle->order;
    if ((mode & RIGEL_WRITE) && order->reader_count)
        return load_acquire(&order->readers->outstanding) == -order->reader_count;
    return !order->writer || load_relaxed(&order->writer->serial) != order->writer_serial ||
           order_has_released(order->writer);
}

/* Unlinks an edge. The predecessor is blocked too, so no releaser can take its list meanwhile. */
static void unfollow(struct task *predecessor, const struct edge *edge) {
    struct edge *previous = load_acquire(&predecessor->successors);
    if (previous == edge) {
        store_release(&predecessor->successors, edge->next);
        return;
    }
    while (previous->next != edge)
        previous = previous->next;
    previous->next = edge->next;
}

bool order_withdraw(struct task *task, const struct ordering *before) {
    assert_held(&graph.lock);
    assert(task_phase(task) == PHASE_WAITING);
    struct ordering *order = &task->operands[0].handle->order;
    struct link *link = task_links(task);
    if (task->operands[0].mode == RIGEL_READ) {
        if (order->readers != link->readers)
            return false;
        unfollow(before->writer, &link->edge);
        order->reader_count--;
        return true;
    }

    /* A hold that was weakened meanwhile has joined the readers that `before` counts. */
    const struct task *earlier = slot_if_live(before->writer, before->writer_serial);
    if (order->writer != task || order->reader_count || load_acquire(&task->successors) ||
        (earlier && earlier->kind == TASK_HOLD && earlier->operands->rank == RANK_SHARED))
        return false;
    struct readers *unused = order->readers; /* left by a reader that was withdrawn in its turn */
    /* A view or an access check may have been added since, which takes no node. Keep their
     * flags. */
    struct ordering now = *order;
    *order = *before;
    order->needs_implicit_tasks |= now.needs_implicit_tasks;
    order->needs_admission |= now.needs_admission;
    order->has_access_check |= now.has_access_check;
    store_relaxed(&order->shard, 0);
    if (before->reader_count) {
        atomic_fetch_sub(&link->readers->outstanding, before->reader_count);
        link->readers->closer = NULL;
        task->closed_readers = false;
        if (unused)
            readers_give_back(&common_readers, unused);
    } else {
        unfollow(before->writer, &link->edge);
        order->readers = unused;
    }
    return true;
}
