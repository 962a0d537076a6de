/* Decides where a ready task runs. */
#ifndef RIGEL_POLICY_PLACEMENT_H
#define RIGEL_POLICY_PLACEMENT_H

#include "graph/task.h"

rigel_status placement_open(void);

/* Whether `on`, a RIGEL_ON_* value or 0, and the codelet allow the CPUs, or that device. */
bool placement_allows_cpus(const struct codelet *codelet, int on);
bool placement_allows_device(const struct codelet *codelet, int on, const struct device *device);

/* RIGEL_OK if some worker may run it. Otherwise the message lists each with its reason. */
rigel_status placement_check(const struct codelet *codelet, int on);

/* Sets `extra.device` and books the task there. NULL is the host, where a task with a cause goes to
 * end. False if the task is held back until a codelet's time is known. `cpu_queue_time` is the
 * work in the CPUs' queues that placement has not seen. */
bool placement_choose(struct task *task, nanos cpu_queue_time);

/* Its inputs have reached its device. */
void placement_note_arrival(struct task *task);

/* The task's device has no room for it, for the reason in the message. Gives it a cause if every
 * other worker that may run it has refused too. */
void placement_refused(struct task *task);

/* The task no longer weighs on its worker. Returns the held tasks to place again, along `next`. */
struct task *placement_forget(struct task *task);

#endif
