/* RIGEL_SAVE_TASK: chooses tasks, and writes each to a file just before its body is called, for
 * api/run_alone.c to run in another process.
 *
 * The thread that is about to call the body writes the file. The task has claimed its operands by
 * then, so they are read where the body will find them, and the file is complete before anything
 * can crash or hang. If an item of the setting chooses several tasks, a file is removed once its
 * task has succeeded, and saving ends with the first that has failed.
 *
 * A file that cannot be written is reported, and never fails the task. */
#ifndef RIGEL_TASKFILE_SAVE_H
#define RIGEL_TASKFILE_SAVE_H

#include "graph/body.h"

/* Checks the folder. */
rigel_status saving_open(void);
/* Reports the items that have caught no failure, and frees all. It comes before codelets_close. */
void saving_close(void);

/* These two are for each submit of a codelet that `is_chosen`. The first needs no lock, and `call`
 * has only the argument, the context and the count. The second comes once the task has its number,
 * under the graph lock, and sets `extra.is_chosen`. */
void saving_note_submit(struct codelet *codelet, const rigel_call *call);
void saving_choose(struct task *task);

/* For a task that `is_chosen`, whose inputs are complete. A status means that the device failed. */
rigel_status saving_save(struct task *task, const rigel_buffer *buffers,
                         const struct execution_place *where);

/* For such a task that has succeeded on a CPU, before a successor can start and crash. */
void saving_note_success(struct task *task);

#endif
