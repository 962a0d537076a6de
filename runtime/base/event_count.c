#include "base/event_count.h"

#include "base/thread.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

uint32_t event_count_prepare(struct event_count *count) {
    atomic_fetch_add(&count->waiters, 1);
    return atomic_load(&count->epoch);
}

void event_count_finish(struct event_count *count) {
    atomic_fetch_sub(&count->waiters, 1);
}

void spin_pause(nanos waited) {
    if (waited > 4 * MICROSECOND) {
        sched_yield();
        return;
    }
    for (int i = 0; i < 8; i++)
        cpu_relax();
}

bool event_count_wait(struct event_count *count, uint32_t epoch, nanos spin, nanos limit) {
    nanos start = clock_now();
    nanos waited = 0;
    while (load_acquire(&count->epoch) == epoch) {
        if (waited >= limit)
            return false;
        if (waited < spin) {
            spin_pause(waited);
        } else {
            if (limit > 10 * MILLISECOND) /* a short sleep is not worth the system calls */
                thread_close_signals();
            struct timespec left = clock_timespec(limit - waited);
            /* event_count_notify advances `epoch` and then reads `sleepers`; here the order is the
             * reverse. So either it wakes this thread, or the kernel sees the new epoch. */
            atomic_fetch_add(&count->sleepers, 1);
            syscall(SYS_futex, &count->epoch, FUTEX_WAIT_PRIVATE, epoch,
                    limit == FOREVER ? NULL : &left, NULL, 0);
            atomic_fetch_sub(&count->sleepers, 1);
        }
        waited = clock_now() - start;
    }
    return true;
}

void event_count_notify(struct event_count *count) {
    /* Adding 0, unlike a load, orders the caller's change of the condition against the increment in
     * event_count_prepare. */
    if (atomic_fetch_add(&count->waiters, 0) == 0)
        return;
    /* The epoch must change before `sleepers` is read: see event_count_wait. */
    atomic_fetch_add(&count->epoch, 1);
    if (atomic_load(&count->sleepers) != 0)
        syscall(SYS_futex, &count->epoch, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
