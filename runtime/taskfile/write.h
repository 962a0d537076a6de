/* Turns a task into the records of contents.h. For the thread that is about to call its body, with
 * no lock held. It reads the operands only through the buffers that the body is to get. */
#ifndef RIGEL_TASKFILE_WRITE_H
#define RIGEL_TASKFILE_WRITE_H

#include "graph/body.h"
#include "taskfile/parts.h"

/* RIGEL_EINVAL if the task cannot be saved, RIGEL_ENOMEM, or RIGEL_EDEVICE. The writer keeps the
 * errors of the file. */
rigel_status task_write(struct record_writer *writer, struct task *task,
                        const rigel_buffer *buffers, const struct execution_place *where);

#endif
