#include "base/lock.h"

#include "base/clock.h"

#include <sched.h>

enum {
    SPIN_ROUNDS = 8,
    YIELD_ROUNDS = 200
};

#ifndef NDEBUG
_Thread_local unsigned locks_held;
#endif

/* Backs off in three stages: spinning for twice as long each round, yielding, and sleeping. */
void lock_take_contended(struct lock *lock) {
    for (unsigned round = 0;; round++) {
        if (round < SPIN_ROUNDS) {
            for (unsigned i = 0; i < 1U << round; i++)
                cpu_relax();
        } else if (round < YIELD_ROUNDS) {
            sched_yield(); /* the holder may be off its core */
        } else {
            clock_sleep(50 * MICROSECOND);
        }
        if (!load_relaxed(&lock->held) && lock_try(lock))
            return;
    }
}
