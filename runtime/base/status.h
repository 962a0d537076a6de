/* The message that goes with a failed call. Each thread has its own: `fail` sets it deep in a call,
 * outer functions may add to it, and status_return hands it to the program. Messages that the
 * program never reads are counted, under a lock, so that an ignored failure is still reported. */
#ifndef RIGEL_BASE_STATUS_H
#define RIGEL_BASE_STATUS_H

#include "base/text.h"

#include <rigel.h>

/* Sets this thread's message and yields `status`. It is a macro so that the compiler and static
 * analysers see which status is returned. */
#define fail(status, ...) (status_format(__VA_ARGS__), status_as_given(status))

void status_format(const char *format, ...) PRINTF(1) __attribute__((cold));

static inline rigel_status status_as_given(rigel_status status) {
    return status;
}

/* This thread's message, without counting it as read by the program. */
const char *status_message(void);

/* Sets what rigel_error_message() returns on this thread, for example before a callback. `fail`
 * alone does not change that. */
void status_show(const char *text);

/* A public call's last step on failure: puts "call at file:line: " before the message (unless
 * `call` is NULL), and remembers it until the program reads it. */
rigel_status status_return(rigel_status status, const char *call, struct site site)
    __attribute__((cold));

/* Stops counting this thread's last returned failure as unread. For when an outer call is about to
 * return that failure again, since it must count only once. */
void status_take_back(void);

/* Prints the first message that the program never read, if any, and forgets it. */
void status_report_unread(void);

/* For the child of a fork: forgets the parent's unread messages, and resets the lock, whose holder
 * may not exist here. */
void status_after_fork(void);

#endif
