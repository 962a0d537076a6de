/* How a program thread blocks. While it sleeps, it looks for its own deadlock. */
#ifndef RIGEL_GRAPH_WAIT_H
#define RIGEL_GRAPH_WAIT_H

#include "graph/deadlock.h"

/* Waits until `is_over`, or returns RIGEL_EDEADLOCK. The caller holds the graph lock, before and
 * after, and has entered the waiter. `is_over` runs both with the lock and without. */
rigel_status wait_until(struct waiter *waiter, bool (*is_over)(const struct waiter *waiter));

/* Waits until the window has drained to half, or widens it because it cannot. The same lock rule.
 */
void wait_for_window(const char *call, struct site site);

/* See rigel_set_reporter. No lock held. */
extern void (*_Atomic outside_describer)(char *text, size_t room);
void wait_describe_outside(struct text *text);

#endif
