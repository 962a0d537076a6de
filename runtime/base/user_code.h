/* Calls the program's code other than bodies and their callbacks: a combine function, a destructor,
 * a predicate. Any thread may do so, with no lock held. Calls under way are kept in a list with its
 * own lock, so that the watchdog can name one that gets stuck. */
#ifndef RIGEL_BASE_USER_CODE_H
#define RIGEL_BASE_USER_CODE_H

#include "base/status.h"

/* Names the code in messages, as in `the combine function of "sum"`. The strings must last as long
 * as the call. */
struct user_code {
    const char *what;
    const char *name; /* may be NULL */
};

/* Calls `run(arg)`, which may call Rigel. RIGEL_ETASK if it tried to end one of Rigel's threads. */
rigel_status user_code_run(struct user_code code, void (*run)(void *arg), void *arg);
/* Like user_code_run, for when there is no caller to return a failure to, so it is printed. The
 * code is treated as a callback and may not block, even on a thread of the program: the Rigel call
 * that it runs inside may hold work that others wait for. */
void user_code_notify(struct user_code code, void (*run)(void *arg), void *arg);

/* For the watchdog: adds `step` to the time of each call, and reports those that pass `limit`. */
void user_code_watch(nanos step, nanos limit);

#endif
