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

/* Who submitted a task, or who waits: a number from api/users.h, and a file's name, which is only
 * compared. */
struct failure_source {
    unsigned user;
    const char *file;
};

/* Notes that a task ended with this cause, for the next wait for everything. */
void cause_note_failure(struct cause *cause, struct failure_source source);
/* The same for a failure that is no task's. Returns the cause. */
struct cause *cause_note_loss(struct cause *cause);

/* What a wait does with the failures from one source. */
enum reporting {
    REPORT_NOT,
    REPORT_AND_KEEP, /* it reports them once, and leaves them for the waits of others */
    REPORT_AND_TAKE
};
typedef enum reporting reporting_rule(struct failure_source failed, struct failure_source listener);

/* Returns the first failure that the listener has not heard of, and sets the message, which
 * mentions the rest. Without a rule it takes them all. With `only_new`, it passes over what any
 * call has returned. */
rigel_status cause_collect_all(struct failure_source listener, reporting_rule *rule, bool only_new);
/* The number may be given to another user. What this one has not heard of is left to everybody. */
void cause_forget_user(unsigned user);

/* Prints what nobody collected and forgets everything. Returns the first, with its message. */
rigel_status cause_report_uncollected(void);

#endif
