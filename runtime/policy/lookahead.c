#include "policy/lookahead.h"

#include "data/coherence.h"
#include "data/memory.h"
#include "data/transfer.h"
#include "graph/order.h"

enum {
    LONGEST_RUN = 64,
    SUCCESSORS_TRIED = 8,
    LARGE_OUTPUT = 256 << 10 /* below this, a copy on demand costs little more than its latency */
};

static bool may_run_on_a_device(const struct task *task) {
    return task->kind == TASK_BODY && !task->cpu_only && task->codelet->device_count > 0 &&
           on_as_given(task->extra.on) != RIGEL_ON_CPU;
}

/* When the task should start, as a number that grows with time. The host serves its claims by
 * priority first. A device compares these numbers with serials. */
static uint64_t turn_of(const struct task *task, const struct device *device) {
    enum {
        SERIAL_BITS = 44,
        TOP_PRIORITY = 1 << (62 - SERIAL_BITS)
    };
    uint64_t serial = load_relaxed(&task->serial);
    int rank = TOP_PRIORITY - MAX(MIN(task->priority, TOP_PRIORITY), -TOP_PRIORITY);
    return device ? serial : ((uint64_t)rank << SERIAL_BITS) + serial;
}

static void scan(const struct device *device) {
    graph_lock();
    lock_take(&data_lock);
    EACH_REPLICA (replica, device)
        replica->block->next_use = UINT64_MAX;
    EACH_NODE (task) {
        if (order_has_released(task) ||
            !(device ? may_run_on_a_device(task)
                     : task->kind == TASK_BODY || task->kind == TASK_HOLD))
            continue;
        for (size_t i = 0; i < task->operand_count; i++) {
            const struct operand *operand = &task->operands[i];
            struct block *block = operand_is_scratch(operand) || !(operand->mode & RIGEL_READ)
                                      ? NULL
                                      : data_block_of(operand->handle, device);
            if (block)
                block->next_use = MIN(block->next_use, turn_of(task, device));
        }
    }
    lock_drop(&data_lock);
    graph_unlock();
}

void lookahead_note_next_uses(const struct device *device, struct lookahead_pace *pace) {
    nanos now = clock_now();
    if (now < pace->next_scan_at)
        return;
    scan(device);
    /* Go by the shorter of the last two scans. If the system preempted one, its time would put off
     * the next, and eviction would work from old data. */
    nanos took = clock_now() - now;
    pace->next_scan_at = now + 20 * MIN(took, pace->scan_time);
    pace->scan_time = took;
}

static bool lists(const struct task *task, const struct handle *handle) {
    for (size_t i = 0; i < MIN(task->operand_count, 2 * RIGEL_INLINE_DATA); i++)
        if (!operand_is_scratch(&task->operands[i]) && task->operands[i].handle == handle)
            return true;
    return false;
}

static const struct task *next_user(const struct task *task, const struct handle *handle) {
    const struct edge *edge = load_acquire(&task->successors);
    for (int tried = 0; edge && tried < SUCCESSORS_TRIED; tried++, edge = edge->next)
        if (lists(edge->successor, handle))
            return edge->successor;
    return NULL;
}

/* The task has not run, so neither have its successors, and their lists only grow. */
unsigned lookahead_count_run(const struct task *task, const struct handle *handle,
                             bool *ends_on_host) {
    unsigned count = 1;
    GRAPH_LOCK_SCOPE;
    while (count < LONGEST_RUN && (task = next_user(task, handle)) && may_run_on_a_device(task))
        count++;
    *ends_on_host = task && count < LONGEST_RUN;
    return count;
}

static bool is_large_output(struct operand operand) {
    const struct handle *root = handle_root(operand.handle);
    return (operand.mode & RIGEL_WRITE) && handle_bytes(operand.handle) >= LARGE_OUTPUT &&
           !root->owns_host && !handle_home_device(root);
}

/* In a loop that waits after each pass, every write looks like the last. The handle's recent uses
 * show that another will come. */
static bool is_in_a_waiting_loop(const struct task *task, const struct handle *handle) {
    return task->extra.was_ready_at_submit && load_relaxed(&handle->recent_uses) > 1;
}

bool lookahead_has_large_output(const struct task *task) {
    for (size_t i = 0; i < task->operand_count; i++)
        if (!task->operands[i].role && is_large_output(task->operands[i]) &&
            !is_in_a_waiting_loop(task, task->operands[i].handle))
            return true;
    return false;
}

/* If so, the handle has no unregister behind it either, so it is alive. Graph lock. */
static bool is_last_write(struct retired_write write) {
    return write.handle->generation && write.handle->order.writer_serial == write.writer_serial &&
           write.handle->order.sharers == SHARED_BY_READERS;
}

/* When memory is short, a write-back is urgent, since it lets a replica be evicted at once. */
static bool should_postpone(const struct device *device, bool has_unclaimed) {
    return !load_relaxed(&memory_of(device)->is_tight) &&
           (has_unclaimed || transfer_lane_is_busy(device, LANE_IN));
}

void lookahead_write_back(const struct task *task, bool has_unclaimed,
                          struct postponed_outputs *postponed) {
    if (graph_in_flight() <= 1)
        return; /* nothing would hide the copy */
    GRAPH_LOCK_SCOPE;
    for (size_t i = 0; i < task->operand_count; i++) {
        const struct operand *operand = &task->operands[i];
        struct retired_write write = {operand->handle, load_relaxed(&task->serial)};
        if (operand->role || !is_last_write(write) || !is_large_output(*operand))
            continue;
        if (write.handle->order.reader_count > 0 && postponed->count < COUNT_OF(postponed->at) &&
            should_postpone(task->extra.device, has_unclaimed))
            postponed->at[postponed->count++] = write;
        else
            data_speculate(write.handle);
    }
}

void lookahead_resume_write_backs(const struct device *device,
                                  struct postponed_outputs *postponed) {
    if (should_postpone(device, false))
        return;
    GRAPH_LOCK_SCOPE;
    for (size_t i = 0; i < postponed->count; i++)
        if (is_last_write(postponed->at[i]))
            data_speculate(postponed->at[i].handle);
    postponed->count = 0;
}
