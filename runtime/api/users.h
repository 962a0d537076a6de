/* The users of the one runtime: each rigel_init that is yet to be undone, such as the program's and
 * a library's.
 *
 * A call does not say whose it is. It is taken to be by the latest user that its thread has
 * started, and a body's by that of its task. Where that and the calling file leave any doubt, a
 * wait covers more work and a failure is told to more waits, so that no user misses its own.
 */
#ifndef RIGEL_API_USERS_H
#define RIGEL_API_USERS_H

#include "graph/implicit.h"

/* These two need the graph lock. */
void users_add(const char *file);
/* Ends this thread's latest user; failing that, the latest of all. */
void users_remove(void);

/* What a shutdown that is not the last must do for its caller: waits for its tasks, brings the data
 * home, and returns a failure that no call has returned. No lock held. */
rigel_status users_leave(struct site site);

/* The failures that a wait from that file should return; see cause_collect_all. No lock held. */
rigel_status users_collect_failures(const char *kept_file, bool only_new);

#endif
