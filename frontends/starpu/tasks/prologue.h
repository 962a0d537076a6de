/* A task's prologue_callback_func. StarPU calls it before placing the task, so it may choose the
 * worker. Here it runs on the worker that Rigel has chosen, and the task may then have to move.
 * There is no state. */
#ifndef RIGEL_STARPU_TASKS_PROLOGUE_H
#define RIGEL_STARPU_TASKS_PROLOGUE_H

#include "tasks/postpone.h"

/* Calls the prologue. Gives the CPU worker that the task must move to, or -1 if it can stay. Ends
 * the program if the prologue asked for a change that can no longer be made. */
int prologue_call(const struct run *run, const rigel_call *call);

#endif
