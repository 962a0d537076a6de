/* How a task is found again in another run of the program, and the line of a failure's message that
 * tells the user so.
 *
 * Serials will not do, since implicit tasks and children take some as timing has it. So a task goes
 * by its codelet and its number among the tasks of that codelet. A codelet goes by its name and by
 * its place among its namesakes, in the order of their first use.
 *
 * Two kinds of task have no number. The order of children depends on timing, and counting the tasks
 * of a codelet that has a fast path would slow that down. Their hint chooses all tasks of the
 * codelet, of which taskfile/save.c keeps the one that fails.
 *
 * Any thread may call this. It takes no lock and no memory, so a signal handler may too. */
#ifndef RIGEL_GRAPH_IDENTITY_H
#define RIGEL_GRAPH_IDENTITY_H

#include "graph/task.h"

/* Counts a task of the codelet, and returns its number. Graph lock. */
static inline uint64_t identity_count(struct codelet *codelet) {
    uint64_t number = load_relaxed(&codelet->tasks.numbered) + 1;
    store_relaxed(&codelet->tasks.numbered, number);
    return number;
}

/* Gives a task of a codelet without a fast path its number. Graph lock. */
static inline void identity_number(struct task *task) {
    if (!task->is_child)
        task_extra(task)->number = identity_count(task->codelet);
}

/* The codelet's place among those whose names are spelled alike, from 1. */
uint64_t identity_namesake(struct codelet *codelet);

/* Whether the item of RIGEL_SAVE_TASK is about that codelet. */
bool identity_matches(const struct task_choice *choice, struct codelet *codelet);

/* Whether the task is the program's own, and so one that it may want to run alone. */
bool identity_is_programs(const struct task *task);

/* The name of the task's file, without the folder. */
struct phrase identity_file_name(const struct task *task);

/* The tasks that a failure is blamed on. Zeroed, it has none. */
struct suspects {
    const struct task *saved; /* one that has a file */
    struct task_choice choices[16];
    size_t count;
};

void suspects_add(struct suspects *suspects, const struct task *task);

/* Adds a line that says which setting leads to running the culprit alone, if there is one. */
void suspects_add_hint(const struct suspects *suspects, struct text *text);

/* The same line for a single task. */
struct text identity_hint(const struct task *task);

#endif
