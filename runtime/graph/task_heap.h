/* A priority queue of tasks: the highest priority first, and then in the order of submission. It is
 * a pairing heap through the tasks themselves, so it never allocates. Its owner does the locking.
 *
 * A task that keeps resubmitting itself must not starve those of a lower priority. So after many
 * pops in a row of tasks that bodies submitted, all the tasks get the top's priority. */
#ifndef RIGEL_GRAPH_TASK_HEAP_H
#define RIGEL_GRAPH_TASK_HEAP_H

#include "graph/task.h"

enum {
    LONGEST_NESTED_RUN = 64 /* tasks from bodies that may overtake the others in a row */
};

bool task_outranks(const struct task *task, const struct task *other);
void heap_push(struct heap *heap, struct task *task);
struct task *heap_pop(struct heap *heap); /* NULL if it is empty */

/* Pops `top`, which must exist, and does not count that as overtaking the others. */
struct task *heap_remove_top(struct heap *heap);

#endif
