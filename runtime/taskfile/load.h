/* Reads a task file, and checks that this executable wrote it and that its records fit together.
 * Whoever uses the result can then trust every index and size in it. No state. */
#ifndef RIGEL_TASKFILE_LOAD_H
#define RIGEL_TASKFILE_LOAD_H

#include "taskfile/contents.h"
#include "taskfile/parts.h"

struct saved_operand {
    const struct operand_record *record;
    const char *name;
    rigel_buffer shape;  /* of plain data, without `ptr` */
    rigel_layout layout; /* of custom data, without `used` */
    /* The elements, or each array. One that was not saved has the size 0. */
    rigel_value *contents;
};

/* Its records and texts lie in the reader's mapping. */
struct saved_task {
    struct record_reader reader;
    const struct task_record *record;
    const char *codelet, *file, *worker;
    struct parts parts;
    struct address_notes notes;
    struct saved_operand *operands;
};

/* The message does not name the file. Whatever this returns, saved_task_free must follow. */
rigel_status saved_task_load(struct saved_task *saved, const char *path);
void saved_task_free(struct saved_task *saved);

#endif
