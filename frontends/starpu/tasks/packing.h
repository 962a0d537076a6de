/* What RIGEL_SAVE_TASK keeps of a StarPU task, and how RIGEL_RUN_TASK makes a task of that again.
 *
 * The argument that Rigel has is full of the layer's records. In its place go the `cl_arg`, and the
 * mode and interface of each handle. From those comes an inserted task with handles of its own, so
 * a starpu_task's prologues and callbacks are left out.
 *
 * Packing runs on the submitter or on the task's worker, and unpacking on the submitter. */
#ifndef RIGEL_STARPU_TASKS_PACKING_H
#define RIGEL_STARPU_TASKS_PACKING_H

#include <rigel/ext.h>

extern const rigel_packing task_packing;

#endif
