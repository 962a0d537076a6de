/* Why something failed. The inner functions leave a reason with their thread, and the public calls
 * put the file's name before it. */
#ifndef RIGEL_STORE_REASON_H
#define RIGEL_STORE_REASON_H

#include "../common/macros.h"

#include <rigel/ext.h>

#include <errno.h>
#include <string.h>

void reason_set(const char *format, ...) PRINTF(1);
const char *reason_text(void);

/* Each of these sets the reason and gives the status. */
#define because(status, ...) (reason_set(__VA_ARGS__), (rigel_status)(status))
#define because_of_errno() because(RIGEL_ESYSTEM, "%s", strerror(errno))
#define because_of_memory() because(RIGEL_ENOMEM, "out of memory")

/* For the result of a call to librigel: if it is a failure, its message becomes the reason. */
static inline rigel_status reason_from(rigel_status status) {
    return status ? because(status, "%s", rigel_error_message()) : RIGEL_OK;
}

/* Makes `cannot VERB "PATH": REASON`, which is valid until this thread's next such call. */
const char *reason_in_full(const char *verb, const char *path);

/* How a public call ends: if `status` is a failure, that sentence becomes Rigel's message. */
rigel_status reason_report(rigel_status status, const char *verb, const char *path);

#endif
