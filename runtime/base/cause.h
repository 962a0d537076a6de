/* A cause is why a task failed. Poisoned data, skipped tasks and failed events all share the first
 * cause, so the program hears of the root and not of its echoes. */
#ifndef RIGEL_BASE_CAUSE_H
#define RIGEL_BASE_CAUSE_H

#include "base/status.h"

struct cause;

/* Never NULL: without memory, the cause keeps its status and loses its words. The new cause is
 * printed at shutdown unless somebody collects it first. */
struct cause *cause_new(rigel_status status, const char *format, ...) PRINTF(2);

/* The same for a failure that the program asked for, which is never printed. */
struct cause *cause_new_expected(rigel_status status, const char *message);

struct cause *cause_keep(struct cause *cause);
void cause_drop(struct cause *cause); /* NULL is fine */

rigel_status cause_status(const struct cause *cause);
const char *cause_message(const struct cause *cause);

/* The program knows of this cause now. Returns its status. */
rigel_status cause_collect(struct cause *cause);

/* Notes that a task ended with this cause, for the next cause_collect_all. */
void cause_note_failure(struct cause *cause);

/* The same for a failure that is no task's. */
void cause_note_loss(struct cause *cause);

/* Returns the first failure since the last call and sets the message, which mentions the rest. */
rigel_status cause_collect_all(void);

/* Prints what nobody collected and forgets everything. Returns the first, with its message. */
rigel_status cause_report_uncollected(void);

#endif
