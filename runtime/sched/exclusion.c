#include "sched/exclusion.h"

#include "sched/queue.h"

static struct lock lock;

static struct features *commuted(const struct task *task, size_t index) {
    const struct operand *operand = &task->operands[index];
    bool excludes =
        (operand->role & (RIGEL_COMMUTING_WRITE | RIGEL_LOOSE)) && (operand->mode & RIGEL_WRITE);
    return excludes ? operand->handle->features : NULL;
}

static bool enter(struct task *task) {
    for (size_t i = 0; i < task->operand_count; i++) {
        struct features *features = commuted(task, i);
        if (features && features->excluded) {
            struct heap contenders = {features->contenders};
            heap_push(&contenders, task);
            features->contenders = contenders.top;
            return false;
        }
    }
    for (size_t i = 0; i < task->operand_count; i++)
        if (commuted(task, i))
            commuted(task, i)->excluded = true;
    return task->extra.has_exclusion = true;
}

bool exclusion_enter(struct task *task) {
    lock_take(&lock);
    bool entered = enter(task);
    lock_drop(&lock);
    return entered;
}

struct task *exclusion_leave(struct task *task) {
    struct task *ready = NULL;
    lock_take(&lock);
    for (size_t i = 0; i < task->operand_count; i++)
        if (commuted(task, i))
            commuted(task, i)->excluded = false;
    for (size_t i = 0; i < task->operand_count; i++) {
        struct features *features = commuted(task, i);
        while (features && features->contenders && !features->excluded) {
            struct heap contenders = {features->contenders};
            struct task *next = heap_pop(&contenders);
            features->contenders = contenders.top;
            if (enter(next)) {
                next->next = ready;
                ready = next;
            }
        }
    }
    lock_drop(&lock);
    return ready;
}
