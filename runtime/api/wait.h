/* How a program thread blocks. While it sleeps, it looks for its own deadlock. */
#ifndef RIGEL_API_WAIT_H
#define RIGEL_API_WAIT_H

#include "graph/deadlock.h"

/* Waits until `is_over`, or returns RIGEL_EDEADLOCK. The caller holds the graph lock, before and
 * after, and has entered the waiter. `is_over` runs both with the lock and without. */
rigel_status wait_until(struct waiter *waiter, bool (*is_over)(const struct waiter *waiter));

/* The test for a WAIT_ALL, and for a WAIT_SOME, which wait_until also ends once its own work has.
 */
bool wait_nothing_is_pending(const struct waiter *waiter);
/* wait_until's first search for a deadlock, unless searches have been slow of late. */
rigel_status wait_search_if_quick(struct waiter *waiter);
/* The lowest serial among its work that only the program can unblock; UINT64_MAX if there is none.
 */
uint64_t wait_first_blocked(const struct waiter *waiter);
/* Enters such a waiter, and waits until only that kind of work is left. */
rigel_status wait_for_unblocked(struct waiter *waiter);

/* A "try" call has found its event or its handle busy, as the waiter says, or not. If a thread goes
 * on asking for the stall time, and a hold or an open event is in the way, this reports the chain.
 * `mode` is that of an acquire. The same lock rule. */
void wait_note_try(struct waiter waiter, unsigned mode, bool is_busy);

/* Waits until the window has drained to half, or widens it because it cannot. The same lock rule.
 */
void wait_for_window(const char *call, struct site site);

#endif
