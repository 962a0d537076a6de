/* Decides where a ready task runs, and keeps the backlog of the CPUs and of each device. The task's
 * owner calls this, on any thread. Backlogs are atomic counters, and each booking is taken out
 * again by placement_forget. */
#ifndef RIGEL_POLICY_PLACEMENT_H
#define RIGEL_POLICY_PLACEMENT_H

#include "graph/task.h"

rigel_status placement_open(void);

/* Whether a real GPU has tasks that have not ended. */
bool placement_gpus_are_busy(void);

/* Whether `on`, a RIGEL_ON_* value or 0, and the codelet allow the CPUs, or that device. */
bool placement_allows_cpus(const struct codelet *codelet, int on);
bool placement_allows_device(const struct codelet *codelet, int on, const struct device *device);

/* RIGEL_OK if some worker may run such a task. Otherwise the message lists each with its reason. */
rigel_status placement_check(const struct codelet *codelet, int on);

/* Narrows an `on` that has passed that check to a set of workers, and checks it again. */
rigel_status placement_keep_within(const struct codelet *codelet, int set, int *on);

/* Sets `extra.device` and books the task there. NULL is the host, where a task with a cause goes to
 * end. False if the task is delayed until a codelet's time is known. `cpu_queue_time` is the work
 * in the CPUs' queues that placement has not seen. No lock held. */
bool placement_choose(struct task *task, nanos cpu_queue_time);

/* The task's inputs have reached its device, so their copies leave the backlog. */
void placement_note_arrival(struct task *task);

/* The task's device has no room for it, for the reason in the message. Gives it a cause if every
 * other worker that may run it has refused too. */
void placement_refused(struct task *task);

/* Takes the task out of its backlog. Returns the delayed tasks to place again, along `next`. */
struct task *placement_forget(struct task *task);

#endif
