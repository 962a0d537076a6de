/* What a task may still have to wait for when Rigel calls its body: the end of a pause, a tag
 * dependency that was declared after its submit, and the guards of its handles.
 *
 * On a CPU worker such a task is postponed, so the worker stays free and Rigel can see a deadlock.
 * On a device the thread waits. That is safe for a pause or a guard, which end without the device.
 * A dependency may need the device, so there it is an error. */
#ifndef RIGEL_STARPU_TASKS_ADMISSION_H
#define RIGEL_STARPU_TASKS_ADMISSION_H

#include "data/guard.h"
#include "tasks/postpone.h"

enum admission {
    IS_POSTPONED,
    RUNS_EXEMPT, /* see guard_exempts */
    RUNS_GUARDED
};

/* `has_guards` is what `resume` was given, or false at first. */
enum admission admit(const rigel_call *call, resumable *resume, bool has_guards);

/* Before and after the function of a task that has guards. These return as a body does. `buffers`
 * is NULL if the function was not called. */
int refresh_buffers(const rigel_call *call, void **buffers);
int publish_and_drop_guards(const rigel_call *call, void **buffers, int failure);

#endif
