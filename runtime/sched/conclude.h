/* The end of a task with a body, on any kind of worker: its outcome is recorded, its successors are
 * dispatched, its callback runs and its slot is freed. For the task's owner. The fast path in
 * cpu/execute.c does the same inline, for a task that has nothing but successors. */
#ifndef RIGEL_SCHED_CONCLUDE_H
#define RIGEL_SCHED_CONCLUDE_H

#include "graph/graph.h"

/* Puts the outcome into the task's handles and its event: `extra.cause`, or what it inherits. */
void task_record(struct task *task);

/* Releases the task's successors, and the tasks that wait to commute with it; returns those that
 * are ready. A device's task does this as soon as it is issued. */
struct task *task_release(struct task *task);

/* After task_record, with no lock held: does all that is left, or hands the task on to be concluded
 * later. Either way, the thread then shows no task as running. */
void task_conclude(struct task *task);

/* A task that times out is concluded while its body may still run. It keeps its slot, and its
 * handles stay seized, from task_seize until task_conclude and task_reap have both been called. */
void task_seize(struct task *task, struct cause *cause);
void task_reap(struct task *task);

#endif
