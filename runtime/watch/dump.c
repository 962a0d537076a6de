#include "watch/dump.h"

#include "base/log.h"
#include "engine/engine.h"
#include "engine/tickets.h"
#include "graph/deadlock.h"
#include "graph/hold.h"
#include "graph/order.h"
#include "sched/cpu_queues.h"
#include "watch/stall.h"

/* Printing may block, so the lock is held for one page at a time. */
static bool is_nearly_full(const struct text *text) {
    return text->length > TEXT_CAPACITY / 2;
}

static void print_page(struct text *text) {
    if (text->length)
        log_line(LOG_OFF, "%s", text->chars);
    text_clear(text);
}

static void dump_workers(struct text *text) {
    for (int i = 0; i < cpus.thread_count; i++) {
        graph_lock();
        const struct task *task = load_acquire(&cpu_queues.workers[i].running);
        if (task)
            text_add(text, "dump: %s runs %s", cpu_queues.workers[i].name, task_label(task).chars);
        graph_unlock();
        print_page(text);
    }
    for (int id = 0; id < devices.stream_count; id++) {
        const struct stream *stream = devices.streams[id];
        struct engine *engine = &engines[stream->device->index];
        const struct stream_queue *queue = queue_of(stream);
        lock_take(&engine->ready->lock);
        const struct task *task = engine_running_on(engine, queue);
        if (task)
            text_add(text, "dump: %s runs %s, with %u issued", stream->name, task_label(task).chars,
                     queue->depth);
        lock_drop(&engine->ready->lock);
        print_page(text);
    }
}

static void describe_node(struct text *text, const struct task *node) {
    if (task_phase(node) == PHASE_GRANTED) {
        text_add(text, "\n  %s", hold_label(node, true).chars);
        return;
    }
    uint32_t pending = load_relaxed(&node->pending);
    const struct task *parent = frame_parent_task(node);
    text_add(text, "\n  %s%s%s: ", task_label(node).chars, parent ? ", a child of " : "",
             parent ? task_label(parent).chars : "");
    if (task_phase(node) == PHASE_ZOMBIE)
        text_add(text, "timed out, and still running");
    else if (node->kind == TASK_EVENT)
        text_add(text, "not signalled");
    else if (task_phase(node) == PHASE_JOINING)
        text_add(text, "waits for its children");
    else if (pending)
        text_add(text, "waits for %u predecessor%s", pending, plural(pending));
    else
        text_add(text, order_has_released(node) ? "issued" : "ready or running");
    /* Once it has released its successors, a scratch copy may have gone with its handle. */
    for (size_t i = 0; node->kind == TASK_BODY && i < MIN(node->operand_count, RIGEL_INLINE_DATA);
         i++)
        if (node->operands[i].mode &&
            !(operand_is_scratch(&node->operands[i]) && order_has_released(node)))
            text_add(text, "%s %s %.60s", i ? "," : ";", access_name(node->operands[i].mode),
                     handle_label(node->operands[i].handle).chars);
}

/* Walking a ring of slots from the cursor gives roughly the order of submission. */
static void dump_nodes(struct text *text, const struct pool *slots, const size_t *cursor) {
    graph_lock();
    size_t start = *cursor, count = slots->count;
    for (size_t i = 0; i < count; i++) {
        const struct task *node = pool_at(slots, (start + i) % count, sizeof *node);
        if (task_phase(node) == PHASE_FREE ||
            (node->kind == TASK_HOLD && node->extra.hold.withdrawn))
            continue;
        if (text->length == 0)
            text_add(text, "dump: pending:");
        describe_node(text, node);
        if (is_nearly_full(text)) {
            graph_unlock();
            print_page(text);
            graph_lock();
        }
    }
    graph_unlock();
    print_page(text);
}

static void dump_waiters(struct text *text) {
    for (size_t skipped = 0;; skipped++) {
        graph_lock();
        struct list *item = waiters.next;
        for (size_t i = 0; i < skipped && item != &waiters; i++)
            item = item->next;
        if (item != &waiters) {
            const struct waiter *waiter = CONTAINER_OF(item, struct waiter, link);
            text_add(text, "dump: thread %d: ", waiter->thread);
            if (!deadlock_describe_wait(waiter, text))
                text_add(text, "%s waits for tasks or copies", waiter_label(waiter).chars);
        }
        graph_unlock();
        if (text->length == 0)
            return;
        print_page(text);
    }
}

void dump_pending(void) {
    struct text text = {0};
    size_t tasks = graph_in_flight(), holds = hold_counts.all, threads = waiter_count;
    log_line(LOG_OFF, "dump: %zu task%s pending, %zu hold%s, %zu thread%s waiting", tasks,
             plural(tasks), holds, plural(holds), threads, plural(threads));
    dump_workers(&text);
    dump_nodes(&text, &graph.slots, &graph.cursor);
    for (size_t i = 1; i < graph.shard_count; i++)
        dump_nodes(&text, &graph.shards[i].slots, &graph.shards[i].cursor);
    dump_waiters(&text);
    stall_describe_outside(&text);
    if (text.length)
        log_line(LOG_OFF, "dump: beyond this process:%s", text.chars);
}
