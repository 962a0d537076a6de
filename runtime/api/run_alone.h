/* RIGEL_RUN_TASK: runs one saved task in place of the rest of the program, and ends the process.
 *
 * The program runs as usual until it first submits a task of the saved codelet. That submit waits
 * for the earlier tasks that can run, and submits the saved task instead. From then on only that
 * task and its children may start: a thread of the program that submits sleeps for good, and what
 * one of Rigel's threads submits waits for an event that never comes. The task's callback exits. */
#ifndef RIGEL_API_RUN_ALONE_H
#define RIGEL_API_RUN_ALONE_H

#include <rigel.h>

/* Reads the file, and has submit.c show this module every task. */
rigel_status run_alone_open(void);
void run_alone_close(void);

#endif
