/* Registers the operands of a saved task for run_alone.c, through the public calls. Each gets
 * memory of its own on the worker that is to run the task, with the strides, alignment and overlaps
 * that it had. The process ends with that task, so nothing here is ever freed. */
#ifndef RIGEL_API_SAVED_OPERANDS_H
#define RIGEL_API_SAVED_OPERANDS_H

#include "taskfile/load.h"

/* Fills in one access for each operand. `device` is an index, or RIGEL_HOST. The addresses in the
 * task's parts must have been relocated. */
rigel_status saved_operands_register(const struct saved_task *saved, int device,
                                     rigel_access *accesses);

#endif
