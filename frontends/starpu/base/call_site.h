/* The site of a StarPU call, and the reports that name it. librigel-starpu and librigel-starpumpi
 * share this header.
 *
 * Most StarPU calls cannot return an error, so they end the program. Any thread may report, with
 * any lock of those libraries held. */
#ifndef RIGEL_STARPU_BASE_CALL_SITE_H
#define RIGEL_STARPU_BASE_CALL_SITE_H

#include "../../common/calls.h"
#include "../../common/macros.h"

#include <starpu_rigel_site.h>

typedef starpu_rigel_site call_site;

/* For a call that has no macro to give its file and line. */
#define UNSITED ((call_site){__func__, NULL, 0})

/* AS(site, rigel_wait_at, event) calls that function of Rigel's, so that its messages name the
 * StarPU call, file and line of `site`. */
#define AS(site, ...) CALL_NAMED((site).call, false, APPLY(__VA_ARGS__, (site).file, (site).line))
#define APPLY(function, ...) function(__VA_ARGS__)

/* Prints a report. Each of the two libraries defines it, since StarPU-MPI's also names the rank. */
void warn(call_site site, const char *pattern, ...) PRINTF(2) COLD;

/* Ends the program, after printing `message` if that is not NULL. */
_Noreturn void starpu_rigel_die(const char *message) COLD;

/* Prints a report, and ends the program. */
#define die(site, ...) (warn(site, __VA_ARGS__), starpu_rigel_die(NULL))

/* Ends the program on the error of a StarPU call, which has printed it already. */
static inline void die_if(int error) {
    if (error)
        starpu_rigel_die(NULL);
}

/* Ends the program with Rigel's message, if a call of Rigel's has failed. */
static inline void require(rigel_status status) {
    if (unlikely(status))
        starpu_rigel_die(rigel_error_message());
}

#endif
