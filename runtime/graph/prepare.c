#include "graph/prepare.h"

#include "graph/frame.h"

#include <string.h>

COLD rigel_status request_refuse(const struct request *request, size_t index, rigel_status status) {
    if (request->kind != TASK_BODY)
        return status;
    if (index < request->data_count)
        return fail(status, "data[%zu]: %s", index, status_message());
    return fail(status, "more_data[%zu]: %s", index - request->data_count, status_message());
}

/* A handle that is listed twice takes one place in the order, which its first entry holds. */
static COLD void merge_into_first(struct operand *first, struct operand *again) {
    assert(first->role == again->role);
    first->mode |= again->mode;
    first->rank = MAX(first->rank, again->rank);
    again->mode = again->rank = RANK_NONE;
}

static COLD void take_role(struct task *task, struct operand *operand, unsigned mode) {
    *operand = access_with_role(operand->handle, mode);
    struct task_extra *extra = task_extra(task);
    if (mode == RIGEL_REDUCTION) { /* it updates its lane, or starts that */
        struct handle *lane = operand->handle->features->next_lane;
        bool is_empty = lane->order.contents != CONTENTS_FULL;
        *operand = (struct operand){lane, is_empty ? RIGEL_WRITE : RIGEL_READ_WRITE, RANK_EXCLUSIVE,
                                    RIGEL_REDUCTION, 0};
        extra->starts_partials |= is_empty;
    }
    extra->has_scratch |= operand_is_scratch(operand);
    extra->is_unordered |= (operand->role & (RIGEL_LOOSE | RIGEL_BYPASS)) != 0;
    extra->commutes |= operand_commutes(operand);
}

static ALWAYS_INLINE void add_operand(struct task *task, size_t index, struct handle *handle,
                                      unsigned mode, bool is_basic) {
    struct operand *operand = &task->operands[index];
    *operand = (struct operand){handle, (uint8_t)mode,
                                mode == RIGEL_READ ? RANK_SHARED : RANK_EXCLUSIVE, 0, 0};
    if (unlikely(!is_basic))
        take_role(task, operand, mode);

    /* order_insert will write to the counter or the writer, which a worker's cache had last.
     * Prefetching for all operands now makes the cache misses overlap. */
    struct ordering *order = &operand->handle->order;
    if (operand->rank == RANK_EXCLUSIVE && order->reader_count)
        prefetch_to_write(order->readers);
    else if (order->writer)
        prefetch_to_write(order->writer);

    uint64_t serial = load_relaxed(&task->serial);
    if (unlikely(order->listed_by == serial)) {
        merge_into_first(&task->operands[order->listed_at], operand);
    } else {
        order->listed_by = serial;
        order->listed_at = (uint32_t)index;
    }
}

static COLD void add_afters(struct task *task, const struct request *request) {
    struct after *afters = task_extra(task)->after =
        (struct after *)(task_links(task) + task->operand_count);
    task->extra.after_count = (uint32_t)request->after_count;
    for (size_t i = 0; request->after && i < request->after_count; i++) {
        rigel_event event = request->after[i];
        afters[i] = (struct after){.node = slot_if_live(slot_at(event.slot), event.serial),
                                   .serial = event.serial};
    }
}

/* A memcpy of a constant size compiles to one move, so the common sizes are spelled out. */
static inline void copy_argument(void *to, rigel_value arg) {
    if (arg.size == 8)
        memcpy(to, arg.ptr, 8);
    else if (arg.size == 16)
        memcpy(to, arg.ptr, 16);
    else if (arg.size == 4)
        memcpy(to, arg.ptr, 4);
    else
        memcpy(to, arg.ptr, arg.size);
}

/* Fills in the fields that every node has, and its argument. `base` is the slot or its extension.
 */
static ALWAYS_INLINE void fill(struct task *task, enum task_kind kind, char *base, size_t count,
                               size_t arg_at, rigel_value arg, struct frame *parent) {
    task->kind = kind & 0x3f;
    task->is_child = parent != NULL;
    task->cpu_only = false;
    if (parent)
        task->parent = parent;
    task->operands = (struct operand *)(void *)(base + offsetof(struct task, payload));
    task->operand_count = (uint32_t)count;
    task->arg = arg.size ? base + arg_at : NULL;
    task->arg_size = (uint32_t)arg.size;
    task->priority = 0;
    if (arg.size)
        copy_argument(task->arg, arg);
}

/* Makes room for the operands, links, events and argument, in the slot or its extension. Fills in
 * the argument and the node's own fields. */
static ALWAYS_INLINE rigel_status lay_out(struct task *task, const struct request *request) {
    size_t count = request_count(request);
    size_t link_bytes = count * (sizeof(struct operand) + sizeof(struct link));
    size_t edge_bytes = link_bytes + request->after_count * sizeof(struct after);
    char *base = (char *)task; /* line-aligned, as an extension is */
    size_t start = offsetof(struct task, payload);
    size_t arg_at = argument_offset(start + edge_bytes, request->arg.size);
    if (unlikely(arg_at + request->arg.size > start + TASK_PAYLOAD))
        base = slot_extend(task, arg_at + request->arg.size);
    const struct submitter *submitter = submitter_here(request->site.file);
    if (unlikely(!base || !submitter || !readers_reserve(count)))
        return fail(RIGEL_ENOMEM, "out of memory for a task");

    slot_prefetch_ahead(arg_at + request->arg.size);
    fill(task, request->kind, base, count, arg_at, request->arg, graph.adopter);
    task->submitter = submitter;
    task->line = request->site.line;
    return RIGEL_OK;
}

struct task *task_prepare(const struct request *request, rigel_status *status) {
    struct task *task = slot_take();
    if (unlikely(*status = lay_out(task, request)))
        return NULL;
    for (size_t i = 0; i < task->operand_count; i++) {
        const rigel_access *access = request_access(request, i);
        add_operand(task, i, handle_at(access->handle.index), access->mode,
                    access_is_basic(access->mode));
    }
    if (unlikely(request->after_count))
        add_afters(task, request);
    return task;
}

struct task *task_prepare_fast(const rigel_task *given, size_t count, struct site site) {
    struct task *task = slot_take();
    if (unlikely(lay_out(
            task, &(struct request){
                      .kind = TASK_BODY, .site = site, .data_count = count, .arg = given->arg})))
        return NULL;
    for (size_t i = 0; i < count; i++)
        add_operand(task, i, handle_at(given->data[i].handle.index), given->data[i].mode, true);
    return task;
}

void task_prepare_bare_child(struct task *task, rigel_value arg, struct frame *parent) {
    fill(task, TASK_BODY, (char *)task, 0,
         argument_offset(offsetof(struct task, payload), arg.size), arg, parent);
    task->cpu_only = true;
    store_relaxed(&task->successors, NULL);
    store_relaxed(&task->pending, 0);
    parent->unjoined++;
    task_mark_waiting(task);
    task_mark_ready(task);
}

void task_prepare_in_shard(struct task *task, const rigel_task *given,
                           struct handle *const *handles, size_t count, struct frame *parent) {
    size_t links = count * (sizeof(struct operand) + sizeof(struct link));
    fill(task, TASK_BODY, (char *)task, count,
         argument_offset(offsetof(struct task, payload) + links, given->arg.size), given->arg,
         parent);
    task->cpu_only = true;
    for (size_t i = 0; i < count; i++)
        add_operand(task, i, handles[i], given->data[i].mode, true);
}

struct task *task_prepare_blank(enum task_kind kind, size_t count, size_t after_count,
                                rigel_value arg, struct site site) {
    struct task *task = slot_take();
    struct request request = {
        .kind = kind, .site = site, .data_count = count, .after_count = after_count, .arg = arg};
    if (lay_out(task, &request))
        return NULL;
    add_afters(task, &request);
    return task;
}
