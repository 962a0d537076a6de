#include "graph/task_heap.h"

bool task_outranks(const struct task *task, const struct task *other) {
    if (task->priority != other->priority)
        return task->priority > other->priority;
    return load_relaxed(&task->serial) < load_relaxed(&other->serial);
}

static struct task *meld(struct task *a, struct task *b) {
    if (!a || !b)
        return a ? a : b;
    struct task *parent = task_outranks(a, b) ? a : b;
    struct task *child = parent == a ? b : a;
    child->next = parent->heap_child;
    parent->heap_child = child;
    return parent;
}

void heap_push(struct heap *heap, struct task *task) {
    task->heap_child = NULL;
    heap->top = meld(heap->top, task);
    heap->count++;
}

/* Builds the heap again, with every task at the top's priority. */
static void level(struct heap *heap) {
    struct task *left = heap->top;
    int priority = left->priority;
    left->next = NULL;
    *heap = (struct heap){0};
    for (struct task *task; (task = left);) {
        left = task->next;
        for (struct task *child = task->heap_child, *next; child; child = next) {
            next = child->next;
            child->next = left;
            left = child;
        }
        task->priority = priority;
        heap_push(heap, task);
    }
}

/* Counts this pop, and says whether tasks from bodies have overtaken the others for too long. A
 * larger heap waits longer, which keeps the cost of levelling constant for each task. */
static bool is_starved(struct heap *heap) {
    enum {
        OVERTAKES_FOR_EACH = 8
    };
    heap->overtakes = heap->count == 1 ? 0 : heap->overtakes + heap->top->submitter->is_nested;
    return heap->overtakes >= MAX(LONGEST_NESTED_RUN, OVERTAKES_FOR_EACH * (uint64_t)heap->count);
}

struct task *heap_pop(struct heap *heap) {
    if (!heap->top)
        return NULL;
    if (unlikely(is_starved(heap)))
        level(heap);
    return heap_remove_top(heap);
}

struct task *heap_remove_top(struct heap *heap) {
    struct task *top = heap->top;
    heap->count--;
    /* The two passes of a pairing heap: meld the children in pairs, and then the pairs into one. */
    struct task *pairs = NULL;
    for (struct task *first = top->heap_child; first;) {
        struct task *second = first->next;
        struct task *rest = second ? second->next : NULL;
        struct task *pair = meld(first, second);
        pair->next = pairs;
        pairs = pair;
        first = rest;
    }
    heap->top = NULL;
    for (struct task *pair; (pair = pairs);) {
        pairs = pair->next;
        heap->top = meld(heap->top, pair);
    }
    return top;
}
