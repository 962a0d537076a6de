#include "base/event_count.h"

#include "base/thread.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

uint32_t bell_listen(struct bell *bell) {
    atomic_fetch_add(&bell->listeners, 1);
    return atomic_load(&bell->rings);
}

void bell_leave(struct bell *bell) {
    atomic_fetch_sub(&bell->listeners, 1);
}

void spin_pause(nanos waited) {
    if (waited > 4 * MICROSECOND) {
        sched_yield();
        return;
    }
    for (int i = 0; i < 8; i++)
        cpu_relax();
}

bool bell_sleep(struct bell *bell, uint32_t token, nanos spin, nanos limit) {
    nanos start = clock_now();
    nanos waited = 0;
    while (load_acquire(&bell->rings) == token) {
        if (waited >= limit)
            return false;
        if (waited < spin) {
            spin_pause(waited);
        } else {
            if (limit > 10 * MILLISECOND) /* a nap is not worth the system calls */
                thread_close_signals();
            struct timespec left = clock_timespec(limit - waited);
            atomic_fetch_add(&bell->sleepers, 1);
            syscall(SYS_futex, &bell->rings, FUTEX_WAIT_PRIVATE, token,
                    limit == FOREVER ? NULL : &left, NULL, 0);
            atomic_fetch_sub(&bell->sleepers, 1);
        }
        waited = clock_now() - start;
    }
    return true;
}

void bell_ring(struct bell *bell) {
    if (atomic_fetch_add(&bell->listeners, 0) == 0)
        return;
    atomic_fetch_add(&bell->rings, 1);
    if (atomic_load(&bell->sleepers) != 0)
        syscall(SYS_futex, &bell->rings, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
