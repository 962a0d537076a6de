/* What a task may still have to wait for when Rigel calls its body: the end of a pause, a tag
 * dependency that was declared after its submit, and the guards of its handles.
 *
 * This runs in the body, and has no state. On a CPU worker a task that must wait is postponed, so
 * the worker stays free and Rigel can see a deadlock. On a device, or under RIGEL_CHECK, the thread
 * blocks. That is safe for a pause or a guard, which end without this thread. A dependency may need
 * it, so there it is an error. */
#ifndef RIGEL_STARPU_TASKS_ADMISSION_H
#define RIGEL_STARPU_TASKS_ADMISSION_H

#include "data/guard.h"
#include "tasks/postpone.h"

enum admission {
    IS_POSTPONED,
    RUNS_EXEMPT, /* without guards: see guard_exempts */
    RUNS_GUARDED
};

/* Decides whether the task runs now. If it is postponed, `resume` is called later. `has_guards` is
 * false at first, and then what `resume` was given. */
enum admission admit(const rigel_call *call, resumable *resume, bool has_guards);

/* Call these before and after the function of a task that has guards. They return as a body does.
 * `buffers` is NULL if the function was not called. */
int refresh_buffers(const rigel_call *call, void **buffers);
int publish_and_drop_guards(const rigel_call *call, void **buffers, int failure);

#endif
