/* Sends ready nodes to whoever runs them, and ends them afterwards. Call these with no lock held.
 */
#ifndef RIGEL_SCHED_DISPATCH_H
#define RIGEL_SCHED_DISPATCH_H

#include "sched/cpu_queues.h"

/* `ready` is a list along `next`. */
void dispatch(struct task *ready);

/* Chooses a worker for a ready task, or another one after a device could not take it. */
void dispatch_place(struct task *task);

/* Hands parked nodes back to where they were parked from. */
void dispatch_parked(struct parked *parked);

/* Releases a body's successors and its commuting rivals; returns those that are ready. */
struct task *task_release(struct task *task);

/* Puts the outcome into the task's handles and its event: `extra.cause`, or what it inherits. */
void task_record(struct task *task);

/* After task_record: releases the successors if that is still to do, runs the callback, signals the
 * events, frees the slot and counts the task. `post`, unless NULL, is cleared in time. */
void task_conclude(struct task *task, running_task *running);

/* A task that timed out is concluded while its body may still run. It keeps its slot, and its
 * handles stay seized, until task_conclude and task_bury have both been called. */
void task_make_zombie(struct task *task, struct cause *cause);
void task_bury(struct task *task);

/* Parks the task on an unretired device task among its `after` events; says whether. With `waits`,
 * those of `device` go there instead, by stream. */
bool task_park_on_events(struct task *task, const struct device *device, uint64_t *waits);

#endif
