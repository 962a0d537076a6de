/* Sleeping without a lost wake-up.
 *
 *     sleeper                              waker
 *     token = bell_listen(bell);           make the condition true;
 *     if (!condition) bell_sleep(token);   bell_ring(bell);
 *     bell_leave(bell);
 *
 * Both sides touch `listeners` with a read-modify-write, so one of them comes first. If the waker
 * does, the sleeper's check sees the condition. If the sleeper does, the waker sees a listener and
 * moves `rings`, which the kernel compares with the token before it lets the sleeper sleep.
 */
#ifndef RIGEL_BASE_EVENT_COUNT_H
#define RIGEL_BASE_EVENT_COUNT_H

#include "base/clock.h"
#include "base/compiler.h"

#include <stdbool.h>

struct bell {
    _Atomic uint32_t rings;
    _Atomic uint32_t listeners;
    _Atomic uint32_t sleepers; /* the listeners that are past spinning */
};

uint32_t bell_listen(struct bell *bell);
void bell_leave(struct bell *bell);

/* Polls for `spin`, then sleeps until `limit` has passed in all. Returns whether the bell rang. */
bool bell_sleep(struct bell *bell, uint32_t token, nanos spin, nanos limit);

/* Wakes every listener. Safe in a signal handler, but for errno. */
void bell_ring(struct bell *bell);

/* One step of a polling loop that began `waited` ago: a pause, and after a while a yield, since
 * the thread being waited for may need this core. */
void spin_pause(nanos waited);

#endif
