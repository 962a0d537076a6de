/* An event count lets a thread sleep until a condition holds, without a lock or a lost wake-up.
 *
 *     waiter                                        notifier
 *     epoch = event_count_prepare(count);           make the condition true;
 *     if (!condition)                               event_count_notify(count);
 *         event_count_wait(count, epoch, ...);
 *     event_count_finish(count);
 *
 * Both sides touch `waiters` with a read-modify-write, so one of them comes first. If the notifier
 * does, the waiter's check sees the condition. If the waiter does, the notifier sees it and
 * advances `epoch`, which the kernel compares with the waiter's before it lets the waiter sleep.
 */
#ifndef RIGEL_BASE_EVENT_COUNT_H
#define RIGEL_BASE_EVENT_COUNT_H

#include "base/clock.h"

#include <stdbool.h>

struct event_count {
    _Atomic uint32_t epoch;
    _Atomic uint32_t waiters;
    /* The waiters that are past spinning, and need a system call to wake. */
    _Atomic uint32_t sleepers;
};

uint32_t event_count_prepare(struct event_count *count);
void event_count_finish(struct event_count *count);

/* Polls for `spin`, then sleeps until `limit` has passed in all. Says whether it was notified. */
bool event_count_wait(struct event_count *count, uint32_t epoch, nanos spin, nanos limit);

/* One round of the waiter's side of the protocol. The condition may still be false afterwards, so
 * callers loop. */
#define WAIT_UNLESS(condition, count, spin, limit)      \
    do {                                                \
        uint32_t seen = event_count_prepare(count);     \
        if (!(condition))                               \
            event_count_wait(count, seen, spin, limit); \
        event_count_finish(count);                      \
    } while (0)

/* Wakes every waiter. Safe in a signal handler, except that it may change errno. */
void event_count_notify(struct event_count *count);

/* One step of a polling loop that began `waited` ago: a pause, and after a while a yield, since
 * the thread being waited for may need this core. */
void spin_pause(nanos waited);

#endif
