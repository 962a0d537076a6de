/* Running a parallel task's function on the workers that Rigel has gathered for it. */
#ifndef RIGEL_STARPU_TASKS_TEAM_H
#define RIGEL_STARPU_TASKS_TEAM_H

#include "base/frame.h"

/* Calls the function once for each of the task's cores, all at the same time, as STARPU_SPMD asks.
 * This thread has rank 0. Each other rank gets a new thread, and the id of a worker that stands by.
 */
void team_call_each(struct frame *frame, starpu_cpu_func_t function, void *cl_arg);

#endif
