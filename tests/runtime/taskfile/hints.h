/* Runs the programs of this folder, and follows the hints in their messages as a user would. */
#ifndef RIGEL_TESTS_TASKFILE_HINTS_H
#define RIGEL_TESTS_TASKFILE_HINTS_H

#include "support/shell.h"

#define ON_CPUS "RIGEL_NCUDA=0 RIGEL_NCPU=2"
#define ON_A_SIMULATOR "RIGEL_NCUDA=0 RIGEL_NCPU=0 RIGEL_SIM=sm_90"

enum {
    /* Exit statuses. */
    TASK_FAILED = 1,
    TASK_NOT_RUN = 2,
    PROGRAM_FAILED = 3,
    ABORTED = 134
};

/* Runs a program such as "program plain" in the scratch folder, with those variables. It must exit
 * with `status`. Gives its output, which is never freed. */
const char *run(int status, const char *variables, const char *program);

/* The text from `start` to the end of its line. */
const char *line_from(const char *output, const char *start);

/* The names in the scratch folder, each followed by a space. */
const char *files(void);

/* Runs the program until it fails, again to save the task, and then that task alone. The failure
 * and the task alone must have the same digest. Gives the last output. */
const char *reproduce(const char *variables, const char *program, int status, int status_alone);

#endif
