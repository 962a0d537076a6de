#include "graph/order.h"

#include "data/view.h"

#include "base/settings.h"
#include "graph/dot.h"

/* Graph lock. */
static struct pool readers_pool;
static struct readers *free_readers;
static size_t free_reader_count;

static void give_back_readers(struct readers *readers) {
    readers->next_free = free_readers;
    free_readers = readers;
    free_reader_count++;
}

static COLD bool stock_readers(size_t count) {
    while (free_reader_count < count) {
        if (!pool_grow(&readers_pool, sizeof(struct readers)))
            return false;
        for (size_t i = 1; i <= POOL_CHUNK; i++)
            give_back_readers(
                pool_at(&readers_pool, readers_pool.count - i, sizeof(struct readers)));
    }
    return true;
}

/* A free counter stands at zero already. */
static struct readers *take_readers(void) {
    struct readers *readers = free_readers;
    free_readers = readers->next_free;
    free_reader_count--;
    readers->closer = NULL;
    return readers;
}

void order_recycle_readers(struct task *task) {
    for (size_t i = 0; i < task->operand_count; i++)
        if (task->operands[i].rank == RANK_EXCLUSIVE && task_links(task)[i].readers)
            give_back_readers(task_links(task)[i].readers);
    task->closed_readers = false;
}

void order_forget(struct handle *handle) {
    /* Left by a withdrawn reader, or by readers that no writer followed. */
    if (handle->order.readers) {
        store_relaxed(&handle->order.readers->outstanding, 0);
        give_back_readers(handle->order.readers);
    }
}

void order_close(void) {
    pool_free(&readers_pool);
    free_readers = NULL;
    free_reader_count = 0;
}

struct task *order_find_event(rigel_event event, rigel_status *status) {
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

COLD rigel_status request_refuse(const struct request *request, size_t index, rigel_status status) {
    if (request->kind != TASK_BODY)
        return status;
    if (index < request->data_count)
        return fail(status, "data[%zu]: %s", index, status_message());
    return fail(status, "more_data[%zu]: %s", index - request->data_count, status_message());
}

static COLD rigel_status take_role(struct task *task, struct operand *operand) {
    unsigned role = operand->mode, plain = role & RIGEL_READ_WRITE;
    bool is_unordered = plain && (role - plain == RIGEL_LOOSE || role - plain == RIGEL_BYPASS);
    if (!is_unordered && role != RIGEL_SCRATCH_SPACE && role != RIGEL_REDUCTION &&
        role != RIGEL_COMMUTING_WRITE)
        return fail(RIGEL_EINVAL,
                    "%u is not an access mode; write RIGEL_R(handle), RIGEL_W or RIGEL_RW", role);
    if (task->kind != TASK_BODY)
        return fail(
            RIGEL_EINVAL,
            "that mode is for tasks alone; use RIGEL_READ, RIGEL_WRITE or RIGEL_READ_WRITE");
    if (is_unordered) {
        bool bypasses = access_bypasses(operand->handle, role);
        *operand =
            (struct operand){operand->handle, (uint8_t)plain, bypasses ? RANK_NONE : RANK_SHARED,
                             bypasses ? RIGEL_BYPASS : RIGEL_LOOSE};
        task_extra(task)->is_unordered = true;
        task->extra.commutes |= !bypasses && (plain & RIGEL_WRITE);
        return RIGEL_OK;
    }
    *operand = (struct operand){operand->handle,
                                role == RIGEL_SCRATCH_SPACE ? RIGEL_WRITE : RIGEL_READ_WRITE,
                                RANK_SHARED, (uint8_t)role};
    task_extra(task)->has_privates |= operand_is_private(operand);
    task->extra.commutes |= role == RIGEL_COMMUTING_WRITE;
    return RIGEL_OK;
}

static COLD rigel_status merge_into_first(struct operand *first, struct operand *again) {
    if (first->role != again->role)
        return fail(RIGEL_EINVAL, "%s is listed again in a mode that does not mix with the first",
                    handle_label(first->handle).chars);
    first->mode |= again->mode;
    first->rank = MAX(first->rank, again->rank);
    again->mode = again->rank = RANK_NONE;
    return RIGEL_OK;
}

static rigel_use use_of(const struct request *request) {
    switch (request->kind) {
    case TASK_HOLD: return request->is_unregister ? RIGEL_USE_UNREGISTER : RIGEL_USE_HOLD;
    case TASK_HINT: return RIGEL_USE_HINT;
    case TASK_DISCARD: return RIGEL_USE_DISCARD;
    case TASK_UNREGISTER: return RIGEL_USE_UNREGISTER;
    default: return RIGEL_USE_TASK;
    }
}

/* Asks the front ends' checks on the handle, and on each whole above it. */
static NEVER_INLINE rigel_status ask_front_ends(const struct handle *handle, rigel_use use,
                                                const rigel_access *access) {
    rigel_status status = RIGEL_OK;
    for (; !status && handle; handle = view_of(handle) ? view_of(handle)->whole : NULL) {
        const struct features *features = handle->features;
        if (features && features->access_check)
            status = features->access_check(features->access_check_arg, use, access);
    }
    if (status)
        status_take_back();
    return status;
}

static ALWAYS_INLINE rigel_status add_operand(struct task *task, size_t index,
                                              const rigel_access *access,
                                              bool *needs_implicit_tasks) {
    struct handle *handle = handle_find(access->handle);
    if (unlikely(!handle))
        return RIGEL_EINVAL;
    unsigned mode = access->mode;
    struct operand *operand = &task->operands[index];
    *operand = (struct operand){handle, (uint8_t)MIN(mode, UINT8_MAX),
                                mode == RIGEL_READ ? RANK_SHARED : RANK_EXCLUSIVE, 0};
    if (unlikely(mode < RIGEL_READ || mode > RIGEL_READ_WRITE) && take_role(task, operand))
        return RIGEL_EINVAL;
    struct ordering *order = &handle->order;
    /* Workers had these last. Asking for them all now makes the misses overlap. */
    if (operand->rank == RANK_EXCLUSIVE && order->reader_count)
        prefetch_to_write(order->readers);
    else if (order->writer)
        prefetch_to_write(order->writer);
    if (unlikely(order->closing))
        return fail(RIGEL_EINVAL, "%s is being unregistered", handle_label(handle).chars);
    if (unlikely(order->needs_implicit_tasks || order->needs_admission || operand->role))
        *needs_implicit_tasks = true;
    else if (unlikely(order->contents != CONTENTS_FULL) && (mode & RIGEL_READ))
        return fail(
            RIGEL_EINVAL,
            "%s is read, but nothing has written it since it was %s; write it first with RIGEL_W",
            handle_label(handle).chars,
            order->writer_serial ? "discarded" : "registered without a buffer");

    uint64_t serial = load_relaxed(&task->serial);
    if (unlikely(order->listed_by == serial))
        return merge_into_first(&task->operands[order->listed_at], operand);
    order->listed_by = serial;
    order->listed_at = (uint32_t)index;
    return RIGEL_OK;
}

static COLD rigel_status add_afters(struct task *task, const struct request *request,
                                    struct after *afters) {
    task_extra(task)->after = afters;
    task->extra.after_count = (uint32_t)request->after_count;
    for (size_t i = 0; i < request->after_count; i++) {
        rigel_status status;
        afters[i].node = order_find_event(request->after[i], &status);
        afters[i].serial = request->after[i].serial;
        if (status)
            return fail(status, "after[%zu]: %s", i, status_message());
    }
    return RIGEL_OK;
}

static inline void copy_argument(void *to, rigel_value arg) {
    if (arg.size == 8)
        memcpy(to, arg.ptr, 8);
    else if (arg.size == 4)
        memcpy(to, arg.ptr, 4);
    else
        memcpy(to, arg.ptr, arg.size);
}

/* Makes room for the operands, and fills in the rest. */
static ALWAYS_INLINE rigel_status lay_out(struct task *task, const struct request *request) {
    size_t count = request->data_count + request->more_count;
    size_t link_bytes = count * (sizeof(struct operand) + sizeof(struct link));
    size_t edge_bytes = link_bytes + request->after_count * sizeof(struct after);
    char *base = (char *)task; /* line-aligned, as an extension is */
    size_t start = offsetof(struct task, payload);
    size_t arg_at = argument_offset(start + edge_bytes, request->arg.size);
    if (unlikely(arg_at + request->arg.size > start + TASK_PAYLOAD))
        base = slot_extend(task, arg_at + request->arg.size);
    const struct submitter *submitter = submitter_here(request->site.file);
    if (unlikely(!base || !submitter || (free_reader_count < count && !stock_readers(count))))
        return fail(RIGEL_ENOMEM, "out of memory for a task");

    slot_prefetch_ahead(arg_at + request->arg.size);
    task->kind = request->kind & 0x7f;
    task->cpu_only = false;
    task->operands = (struct operand *)(void *)(base + start);
    task->operand_count = (uint32_t)count;
    task->arg = request->arg.size ? base + arg_at : NULL;
    task->arg_size = (uint32_t)request->arg.size;
    task->submitter = submitter;
    task->line = request->site.line;
    task->priority = 0;
    if (request->arg.size)
        copy_argument(task->arg, request->arg);

    return RIGEL_OK;
}

static inline rigel_status fill(struct task *task, const struct request *request) {
    rigel_status status = lay_out(task, request);
    if (unlikely(status))
        return status;
    bool needs_implicit_tasks = false;
    for (size_t i = 0; i < task->operand_count; i++) {
        const rigel_access *access = request_access(request, i);
        const struct handle *handle = handle_find(access->handle);
        /* The front end goes first, since it knows best why data is missing. */
        if (unlikely(handle &&
                     (handle->order.has_access_check || handle->order.needs_implicit_tasks)) &&
            !request->is_regrouped && !handle->order.closing)
            status = ask_front_ends(handle, use_of(request), access);
        if (unlikely(status || (status = add_operand(task, i, access, &needs_implicit_tasks))))
            return request_refuse(request, i, status);
    }
    if (unlikely(request->after_count))
        status =
            add_afters(task, request, (struct after *)(task_links(task) + task->operand_count));
    return unlikely(!status && needs_implicit_tasks && !request->is_regrouped) ? RIGEL_EBUSY
                                                                               : status;
}

struct task *order_prepare(const struct request *request, rigel_status *status) {
    struct task *task = slot_take();
    *status = fill(task, request);
    return likely(*status == RIGEL_OK) ? task : NULL;
}

struct task *order_prepare_blank(enum task_kind kind, size_t count, size_t after_count,
                                 rigel_value arg, struct site site) {
    struct task *task = slot_take();
    if (lay_out(task, &(struct request){.kind = kind,
                                        .site = site,
                                        .data_count = count,
                                        .after_count = after_count,
                                        .arg = arg}))
        return NULL;
    task_extra(task)->after = (struct after *)(task_links(task) + count);
    task->extra.after_count = (uint32_t)after_count;
    return task;
}

/* False if the predecessor has released its successors already. */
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

static inline bool link_reader(struct task *task, struct link *link, struct ordering *order) {
    if (!order->readers)
        order->readers = take_readers();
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
    /* With all of them done nobody else can touch the counter, and it serves the next readers. */
    if (load_acquire(&order->readers->outstanding) == -count) {
        store_relaxed(&order->readers->outstanding, 0);
        return false;
    }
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
        if (operand->role == RIGEL_REDUCTION) {
            order->sharers = SHARED_BY_REDUCERS;
            order->needs_implicit_tasks = true;
        } else if ((operand->role & (RIGEL_LOOSE | RIGEL_BYPASS)) &&
                   (operand->mode & RIGEL_WRITE)) {
            order->contents = CONTENTS_FULL;
        }
    }
}

static ALWAYS_INLINE bool insert(struct task *task, bool is_plain) {
    uint32_t count = task->operand_count;
    uint32_t after_count = 0;
    if (!is_plain && task->special) {
        after_count = task->extra.after_count;
        if (task->extra.has_privates || task->extra.is_unordered)
            note_sharing_writers(task);
        if (settings.graph)
            dot_add(task);
    }
    uint32_t edges = count + after_count, needless = 0;
    store_relaxed(&task->successors, NULL);
    store_relaxed(&task->pending, edges);
    store_release(&task->state, TASK_LIVE);
    if (is_plain || task_is_work(task))
        owner_add(&graph.submitted, 1);

    for (uint32_t i = 0; i < count; i++) {
        const struct operand *operand = &task->operands[i];
        struct link *link = &task_links(task)[i];
        if (operand->rank == RANK_EXCLUSIVE) {
            if ((operand->mode & RIGEL_WRITE) && (is_plain || task->kind != TASK_SWITCH))
                operand->handle->order.contents =
                    is_plain || task->kind != TASK_DISCARD ? CONTENTS_FULL : CONTENTS_NONE;
            needless += !link_writer(task, link, &operand->handle->order);
        } else {
            needless +=
                operand->rank == RANK_NONE || !link_reader(task, link, &operand->handle->order);
        }
    }
    for (uint32_t i = 0; i < after_count; i++) {
        struct after *after = &task->extra.after[i];
        needless += !follow(after->node, after->serial, &after->edge, task);
    }

    if (needless == edges) {
        store_relaxed(&task->pending, 0);
        return true;
    }
    return needless &&
           atomic_fetch_sub_explicit(&task->pending, needless, memory_order_acq_rel) == needless;
}

bool order_insert(struct task *task) {
    assert_held(&graph.lock);
    return insert(task, false);
}

struct task *order_add_plain(const rigel_task *given, size_t count, struct codelet *codelet,
                             struct site site, bool *is_ready) {
    struct task *task = slot_take();
    if (unlikely(lay_out(
            task, &(struct request){
                      .kind = TASK_BODY, .site = site, .data_count = count, .arg = given->arg})))
        return NULL;
    bool needs_implicit_tasks = false, has_check = false;
    for (size_t i = 0; i < count; i++) {
        if (unlikely(add_operand(task, i, &given->data[i], &needs_implicit_tasks) ||
                     needs_implicit_tasks))
            return NULL;
        has_check |= task->operands[i].handle->order.has_access_check;
    }
    for (size_t i = 0; unlikely(has_check) && i < count; i++)
        if (ask_front_ends(task->operands[i].handle, RIGEL_USE_TASK, &given->data[i]))
            return NULL;
    task->codelet = codelet;
    task->priority = given->priority;
    task->cpu_only = true;
    *is_ready = insert(task, true);
    return task;
}

bool order_postpone(struct task *task) {
    assert_held(&graph.lock);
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
        const struct operand *operand =
            &edge->successor->operands[link - task_links(edge->successor)];
        if (operand->rank != RANK_SHARED ||
            ((operand->mode & RIGEL_WRITE) && !operand_is_private(operand)))
            return NULL;
        readers = link->readers;
    }
    return readers;
}

struct task *order_weaken(struct task *hold) {
    assert_held(&graph.lock);
    struct operand *operand = hold->operands;
    struct ordering *order = &operand->handle->order;
    bool is_last = order->writer == hold && order->writer_serial == load_relaxed(&hold->serial);
    struct readers *readers = operand->rank == RANK_EXCLUSIVE ? readers_behind(hold) : NULL;
    if (is_last ? order->sharers == SHARED_BY_COMMUTERS : !readers)
        return NULL; /* only writers wait for it, so it may as well stay what it is */
    if (hold->closed_readers)
        order_recycle_readers(hold);
    if (is_last) {
        if (!order->readers && !stock_readers(1))
            return NULL;
        readers = order->readers = order->readers ? order->readers : take_readers();
        order->reader_count++;
        order->writer = NULL;
    } else {
        atomic_fetch_add(&readers->outstanding, 1); /* its closer has added the others */
    }
    struct task *ready = order_release(hold);
    store_release(&hold->successors, NULL);
    *operand = (struct operand){operand->handle, RIGEL_READ, RANK_SHARED, 0};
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

/* The node that passed it has stocked a counter for each of its operands, and taken none. */
void order_restore_reader(struct task *hold) {
    assert_held(&graph.lock);
    struct ordering *order = &hold->operands->handle->order;
    if (!order->readers)
        order->readers = take_readers();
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

/* The predecessor is blocked too, so its list stands still. */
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
    struct ordering now = *order; /* a view or a check may have been added, which takes no node */
    *order = *before;
    order->needs_implicit_tasks |= now.needs_implicit_tasks;
    order->needs_admission |= now.needs_admission;
    order->has_access_check |= now.has_access_check;
    if (before->reader_count) {
        atomic_fetch_sub(&link->readers->outstanding, before->reader_count);
        link->readers->closer = NULL;
        task->closed_readers = false;
        if (unused)
            give_back_readers(unused);
    } else {
        unfollow(before->writer, &link->edge);
        order->readers = unused;
    }
    return true;
}
