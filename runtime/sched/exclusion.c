#include "sched/exclusion.h"

#include "graph/task_heap.h"

/* A task takes all its handles or none, so that it keeps nobody waiting while it waits itself. But
 * then a whole queue can move from one handle to another and back, at every release. So a task that
 * has been queued MOST_RETRIES times keeps the handles that it can get. It takes those in the order
 * of their addresses, which rules out a cycle. */
enum {
    MOST_RETRIES = 32
};

static struct lock lock; /* covers every struct exclusion */

static struct exclusion of_all; /* the one for EXCLUDE_ALL */

static size_t count_of(const struct task *task, enum exclusion_kind kind) {
    return kind == EXCLUDE_ALL ? 1 : task->operand_count;
}

/* The exclusion that the task needs for that operand, or NULL if it needs none. */
static struct exclusion *wanted(const struct task *task, enum exclusion_kind kind, size_t index) {
    if (kind == EXCLUDE_ALL)
        return &of_all;
    const struct operand *operand = &task->operands[index];
    return operand_commutes(operand) ? &operand->handle->features->commuting : NULL;
}

static bool enter(struct task *task, enum exclusion_kind kind) {
    assert_held(&lock);
    struct exclusion *first_taken = NULL;
    for (size_t i = 0; i < count_of(task, kind); i++) {
        struct exclusion *exclusion = wanted(task, kind, i);
        if (exclusion && exclusion->owner && exclusion->owner != task &&
            (!first_taken || (uintptr_t)exclusion < (uintptr_t)first_taken))
            first_taken = exclusion;
    }
    bool keeps_some = task->extra.exclusion_retries == MOST_RETRIES;
    for (size_t i = 0; (!first_taken || keeps_some) && i < count_of(task, kind); i++) {
        struct exclusion *exclusion = wanted(task, kind, i);
        if (exclusion && (!first_taken || (uintptr_t)exclusion < (uintptr_t)first_taken))
            exclusion->owner = task;
    }
    if (first_taken) {
        task->extra.exclusion_retries += !keeps_some;
        heap_push(&first_taken->contenders, task);
    } else {
        task_extra(task)->exclusions |= (unsigned char)kind;
    }
    return !first_taken;
}

bool exclusion_enter(struct task *task, enum exclusion_kind kind) {
    if (task->extra.exclusions & kind)
        return true;
    LOCK_SCOPE(&lock);
    return enter(task, kind);
}

struct task *exclusion_leave(struct task *task, enum exclusion_kind kind) {
    if (!(task->extra.exclusions & kind))
        return NULL;
    task->extra.exclusions &= (unsigned char)~kind;
    struct task *entered = NULL;
    LOCK_SCOPE(&lock);
    for (size_t i = 0; i < count_of(task, kind); i++)
        if (wanted(task, kind, i))
            wanted(task, kind, i)->owner = NULL;
    for (size_t i = 0; i < count_of(task, kind); i++) {
        struct exclusion *exclusion = wanted(task, kind, i);
        while (exclusion && exclusion->contenders.top && !exclusion->owner) {
            struct task *next = heap_pop(&exclusion->contenders);
            if (enter(next, kind))
                task_push(&entered, next);
        }
    }
    return entered;
}
