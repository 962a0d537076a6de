/* Running a task. All of the program's codelets share two bodies. Each admits the task, makes an
 * interface for each of Rigel's buffers, and calls the program's prologues, function and epilogue.
 *
 * This runs on a CPU worker or a device's thread. For an ordinary inserted task it allocates
 * nothing and takes no shared lock. On probation Rigel may call a body twice for one task, and
 * prologues still run only once. */
#ifndef RIGEL_STARPU_TASKS_BODY_H
#define RIGEL_STARPU_TASKS_BODY_H

#include "base/frame.h"

/* The first also serves simulated devices. */
int body_on_cpu(const rigel_call *call);
int body_on_gpu(const rigel_call *call);

/* The same for the tasks that Rigel makes to start and merge partial results. Their context is a
 * struct reducer, and they have no descriptor of their own. */
int reducer_on_cpu(const rigel_call *call);
int reducer_on_gpu(const rigel_call *call);

/* Whether the task's function has succeeded so far; a failure is kept in the frame. On a GPU,
 * `waits` makes it wait for the stream first. */
bool body_has_succeeded(struct frame *frame, bool waits);

/* Fills in the task's `interfaces` and `dyn_interfaces`. */
void body_show_interfaces(struct starpu_task *task, const struct frame *frame);

#endif
