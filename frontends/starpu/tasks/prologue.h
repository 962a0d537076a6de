/* Prologues. StarPU calls the first before it places the task, so that one may choose the worker.
 */
#ifndef RIGEL_STARPU_TASKS_PROLOGUE_H
#define RIGEL_STARPU_TASKS_PROLOGUE_H

#include "tasks/postpone.h"

/* Calls the first. Gives the CPU worker that the task must move to, or -1 if it can stay. Ends the
 * program after any other change that comes too late. */
int prologue_call(const struct run *run, const rigel_call *call);

#endif
