/* Sleeping without a lost wake-up.
 *
 *     sleeper                              waker
 *     token = event_count_prepare(bell);           make the condition true;
 *     if (!condition) event_count_wait(token);   event_count_notify(bell);
 *     event_count_finish(bell);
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

struct event_count {
    _Atomic uint32_t epoch;
    _Atomic uint32_t waiters;
    _Atomic uint32_t sleepers; /* the listeners that are past spinning */
};

uint32_t event_count_prepare(struct event_count *count);
void event_count_finish(struct event_count *count);

/* Polls for `spin`, then sleeps until `limit` has passed in all. Returns whether the bell rang. */
bool event_count_wait(struct event_count *count, uint32_t token, nanos spin, nanos limit);

/* Wakes every listener. Safe in a signal handler, but for errno. */
void event_count_notify(struct event_count *count);

/* One step of a polling loop that began `waited` ago: a pause, and after a while a yield, since
 * the thread being waited for may need this core. */
void spin_pause(nanos waited);

#endif
