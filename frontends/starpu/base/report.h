/* Reports on stderr, in the form of Rigel's own, and the two ways in which a StarPU call fails: it
 * returns a negative errno, or it ends the program (base/call_site.h) if it has no result to
 * return.
 *
 * Any thread may report, with any of the layer's locks held. A report is one write, so lines do not
 * mix. A function that returns an error has printed it, and its callers print nothing more. */
#ifndef RIGEL_STARPU_BASE_REPORT_H
#define RIGEL_STARPU_BASE_REPORT_H

#include "base/state.h"

/* Prints Rigel's message, and gives the negative errno for the status. A deadlock ends the
 * program. */
int report_failure(rigel_status status) COLD;

/* Whether a call has already returned this failure to the program. Only the last one is known. */
bool was_reported(const char *message);

/* The result of a StarPU call, for a status of Rigel's. */
static inline int result_of(rigel_status status) {
    return likely(status == RIGEL_OK) ? 0 : report_failure(status);
}

/* ---- The layer's own reports ----------------------------------------------------------------- */

/* Prints a report, and gives -error. */
#define refuse(site, error, ...) (warn(site, __VA_ARGS__), -(error))

int refuse_while_down(call_site site) COLD;

static inline int check_up(call_site site) {
    return likely(layer_is_up()) ? 0 : refuse_while_down(site);
}

/* These give 0, or -EINVAL and a report if there is no such node or worker. */
int check_node(call_site site, long node);
int check_worker(call_site site, int worker);

/* rigel_fail with a formatted message. */
int fail_with(const char *pattern, ...) PRINTF(1) COLD;

#endif
