/* A cause is why a task failed: a status and a message, with a count of references. Poisoned data,
 * skipped tasks and failed events all share the first cause, so the program is told of the root
 * failure and not of its consequences.
 *
 * This module also keeps a table of the failures that the program has not been told of, so that
 * each is returned by some call or printed at shutdown. Any thread may call it: a cause's status
 * and message never change, and the table has its own lock. */
#ifndef RIGEL_BASE_CAUSE_H
#define RIGEL_BASE_CAUSE_H

#include "base/status.h"

struct cause;

/* Never NULL: without memory, the cause keeps its status and loses its message. The new cause is
 * printed at shutdown unless somebody collects it first. */
struct cause *cause_new(rigel_status status, const char *format, ...) PRINTF(2);

/* Like cause_new, for a failure that the program asked for. Such a cause is never printed. */
struct cause *cause_new_expected(rigel_status status, const char *message);

struct cause *cause_keep(struct cause *cause);
void cause_drop(struct cause *cause); /* NULL is fine */

rigel_status cause_status(const struct cause *cause);
const char *cause_message(const struct cause *cause);

/* Records that the program has been told of the cause, so shutdown will not print it. Returns its
 * status. */
rigel_status cause_collect(struct cause *cause);

/* Keeps rigel_wait_all from mentioning or forgetting the cause, which a scope will return. */
void cause_confine(struct cause *cause);

/* Identifies who submitted a task, or who waits (the "listener"): a user's number from api/users.h,
 * and the name of a source file, which is only compared by address. */
struct failure_source {
    unsigned user;
    const char *file;
};

/* Records that a task ended with this cause, so that the next wait for all tasks returns it. */
void cause_note_failure(struct cause *cause, struct failure_source source);
/* Like cause_note_failure, for a failure that belongs to no task, such as a lost device. Returns
 * the cause. */
struct cause *cause_note_loss(struct cause *cause);

/* What a wait does with the failures from one source. */
enum reporting {
    REPORT_NOT,
    REPORT_AND_KEEP, /* return them once, and leave them for the waits of others */
    REPORT_AND_TAKE
};
typedef enum reporting reporting_rule(struct failure_source failed, struct failure_source listener);

/* Returns the first failure that has not been reported to the listener, and sets the message, which
 * mentions the rest. With a NULL `rule`, all failures are reported and forgotten. `only_new` skips
 * the causes that some call has already returned. */
rigel_status cause_collect_all(struct failure_source listener, reporting_rule *rule, bool only_new);
/* Call when a user ends, since its number may be given to another. Those of its failures that were
 * never reported to it are left for the waits of the others. */
void cause_forget_user(unsigned user);

/* Prints the causes that nobody collected, and empties the table. Returns the status of the first,
 * and sets its message. */
rigel_status cause_report_uncollected(void);

#endif
