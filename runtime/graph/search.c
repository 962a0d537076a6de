#include "graph/search.h"

#include "graph/frame.h"
#include "graph/order.h"

struct search search_begin(void) {
    static uint64_t last_mark;
    assert_held(&graph.lock);
    return (struct search){.mark = ++last_mark};
}

void search_add(struct search *search, struct task *node, struct task *blocker) {
    if (search_has(search, node))
        return;
    node->mark = search->mark;
    node->blocker = blocker;
    node->next_marked = NULL;
    *(search->first ? &search->last->next_marked : &search->first) = node;
    search->last = node;
    search->work += task_is_in_flight(node);
}

struct task *search_next(struct search *search) {
    struct task *node = search->first;
    if (!node)
        return NULL;
    search->first = node->next_marked;
    if (node->extra.signals)
        search_add(search, node->extra.signals, node);
    struct task *parent = frame_parent_task(node);
    if (parent)
        search_add(search, parent, node);
    const struct edge *edge = load_acquire(&node->successors);
    if (edge == SUCCESSORS_CLOSED)
        return node;
    for (; edge; edge = edge->next)
        search_add(search, edge->successor, node);
    for (size_t i = 0; i < node->operand_count; i++) {
        if (node->operands[i].rank != RANK_SHARED)
            continue;
        struct readers *readers = task_links(node)[i].readers;
        readers->mark = search->mark;
        readers->marked_reader = node;
        if (readers->closer)
            search_add(search, readers->closer, node);
    }
    return node;
}

void search_finish(struct search *search) {
    while (search_next(search)) {
    }
}

static bool is_marked(const struct search *search, const struct task *node, uint64_t serial) {
    return node && load_relaxed(&node->serial) == serial && search_has(search, node);
}

struct task *search_find_on_handle(const struct search *search, const struct handle *handle,
                                   bool is_exclusive) {
    const struct ordering *order = &handle->order;
    if (is_exclusive && order->reader_count && order->readers->mark == search->mark)
        return order->readers->marked_reader;
    return is_marked(search, order->writer, order->writer_serial) ? order->writer : NULL;
}

struct task *search_find_predecessor(const struct search *search, const struct task *task) {
    for (size_t i = 0; i < task->extra.after_count; i++)
        if (is_marked(search, task->extra.after[i].node, task->extra.after[i].serial))
            return task->extra.after[i].node;
    for (size_t i = 0; i < task->operand_count; i++) {
        if (task->operands[i].rank == RANK_NONE)
            continue;
        struct task *node = search_find_on_handle(search, task->operands[i].handle,
                                                  task->operands[i].rank == RANK_EXCLUSIVE);
        if (node)
            return node;
    }
    return NULL;
}
