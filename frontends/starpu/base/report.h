#ifndef RIGEL_STARPU_BASE_REPORT_H
#define RIGEL_STARPU_BASE_REPORT_H

#include "base/state.h"

/* Prints Rigel's message and gives an errno, negated. A deadlock ends the program. */
int report_failure(rigel_status status) COLD;
_Noreturn void die_of_failure(void) COLD;
_Noreturn void report_and_die(const char *message) COLD;

/* Whether the last report that was returned to the program has the cause of this message. */
bool was_reported(const char *message);

static inline int result_of(rigel_status status) {
    return likely(status == RIGEL_OK) ? 0 : report_failure(status);
}

static inline void require(rigel_status status) {
    if (unlikely(status))
        die_of_failure();
}

/* For a hint. Reading the message keeps Rigel from printing it at shutdown. */
static inline rigel_status tolerate(rigel_status status) {
    if (status)
        rigel_error_message();
    return status;
}

/* ---- The layer's own reports ----------------------------------------------------------------- */

/* Without its folders, as in Rigel's messages. */
const char *file_of(call_site site);

void warn(call_site site, const char *pattern, ...) PRINTS(2) COLD;

/* Prints, and gives -error. */
#define refuse(site, error, ...) (warn(site, __VA_ARGS__), -(error))

_Noreturn void die(call_site site, const char *pattern, ...) PRINTS(2) COLD;

/* For a call that cannot pass on an error which has been printed. */
_Noreturn void die_quietly(void) COLD;

static inline void die_if(int error) {
    if (error)
        die_quietly();
}

int refuse_while_down(call_site site) COLD;

static inline int check_up(call_site site) {
    return likely(layer_is_up()) ? 0 : refuse_while_down(site);
}

/* These give 0, or -EINVAL and a report if there is no such node or worker. */
int check_node(call_site site, long node);
int check_worker(call_site site, int worker);

/* rigel_fail with a formatted message. */
int fail_with(const char *pattern, ...) PRINTS(1) COLD;

#endif
