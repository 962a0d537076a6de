/* How a program thread blocks. Between naps, it searches for its own deadlock and reports a stall,
 * so tasks that do not block pay for neither. Every function here but wait_nothing_is_pending needs
 * the graph lock. Those that sleep or print drop it meanwhile, and return with it held. */
#ifndef RIGEL_API_WAIT_H
#define RIGEL_API_WAIT_H

#include "graph/deadlock.h"

extern bool (*_Atomic nap_hook)(void); /* see rigel_set_nap_hook */

/* Sets the waiter's deadline, or returns RIGEL_EINVAL if that is no time. Needs no lock. */
rigel_status wait_set_limit(struct waiter *waiter, double seconds);

/* Waits until `is_over`, or returns RIGEL_EDEADLOCK, or RIGEL_EBUSY at the deadline or when the nap
 * hook ends the wait. The caller has called waiter_enter. `is_over` runs both with the graph lock
 * and without. */
rigel_status wait_until(struct waiter *waiter, bool (*is_over)(const struct waiter *waiter));

/* The `is_over` of a WAIT_ALL or a WAIT_SOME. wait_until also ends the latter once the work that it
 * selects is done. */
bool wait_nothing_is_pending(const struct waiter *waiter);
/* wait_until's first search for a deadlock, unless searches have been slow of late. */
rigel_status wait_search_if_quick(struct waiter *waiter);
/* The lowest serial among the waiter's work that only the program can unblock, or UINT64_MAX. */
uint64_t wait_first_blocked(const struct waiter *waiter);
/* Enters a WAIT_SOME waiter, and waits until only the program could unblock the rest of its
 * work. */
rigel_status wait_for_unblocked(struct waiter *waiter);

/* Notes whether a "try" call has found the waiter's event or handle busy. If a thread goes on
 * asking for the stall time, and a hold or an open event is in the way, this reports the chain.
 * `mode` is that of an acquire. */
void wait_note_try(struct waiter waiter, unsigned mode, bool is_busy);

/* Waits until the window has graph_window_slack free places, or widens it if it cannot drain. False
 * if the nap hook has ended the wait. */
bool wait_for_window(const char *call, struct site site);

#endif
