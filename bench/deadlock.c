/* The time from a deadlock becoming certain to its report. The target is 100 ms. */
#include <rigel.h>

#include "bench.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    ROUNDS = 15,
    LONG_CHAIN = 100000
};

static rigel_handle a, b;
static rigel_event event;
static pthread_barrier_t ready;
static _Atomic double certain_at, reported_at;
static long delay; /* nanoseconds; it varies, since a waiter looks again at intervals */

static int do_nothing(const rigel_call *call) {
    (void)call;
    return 0;
}
static const rigel_codelet nothing = {.name = "nothing", .cpu = do_nothing};

static void let_the_waiter_settle(void) {
    pthread_barrier_wait(&ready);
    nanosleep(&(struct timespec){.tv_nsec = delay}, NULL);
    certain_at = seconds_now();
}

static rigel_status timed(rigel_status status) {
    if (status) {
        reported_at = seconds_now();
        const char *message = rigel_error_message();
        require(status == RIGEL_EDEADLOCK, message);
    }
    return status;
}

static void take_and_release(rigel_handle handle) {
    if (timed(rigel_acquire(handle, RIGEL_READ_WRITE, NULL)) == RIGEL_OK)
        must(rigel_release(handle));
}

static void wait_beside(void *(*other)(void *), bool for_event, rigel_handle handle) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, other, NULL) == 0, "cannot start a thread");
    pthread_barrier_wait(&ready);
    if (for_event)
        timed(rigel_wait(event));
    else
        take_and_release(handle);
    must(rigel_release(a));
    pthread_join(thread, NULL);
}

static void wait_behind_tasks(int count) {
    must(rigel_acquire(a, RIGEL_READ_WRITE, NULL));
    for (int i = 0; i < count; i++)
        must(rigel_submit(&nothing, .data = {RIGEL_RW(a)}));
    certain_at = seconds_now();
    take_and_release(a);
    must(rigel_release(a));
}

static void own_hold(void) {
    wait_behind_tasks(0);
}

static void long_chain(void) {
    wait_behind_tasks(LONG_CHAIN);
}

static void *take_b_then_a(void *arg) {
    must(rigel_acquire(b, RIGEL_READ_WRITE, NULL));
    let_the_waiter_settle();
    take_and_release(a);
    must(rigel_release(b));
    return arg;
}

static void two_threads(void) {
    must(rigel_acquire(a, RIGEL_READ_WRITE, NULL));
    wait_beside(take_b_then_a, false, b);
}

static void *submit_late(void *arg) {
    let_the_waiter_settle();
    must(rigel_submit(&nothing, .data = {RIGEL_RW(a)}, .signals = event));
    return arg;
}

static void late_submit(void) {
    must(rigel_event_create(&event, NULL));
    must(rigel_acquire(a, RIGEL_READ_WRITE, NULL));
    wait_beside(submit_late, true, a);
}

static void *hold_and_exit(void *arg) {
    must(rigel_acquire(a, RIGEL_READ_WRITE, NULL));
    let_the_waiter_settle();
    return arg;
}

static void holder_exits(void) {
    wait_beside(hold_and_exit, false, a);
}

static void *exit_late(void *arg) {
    let_the_waiter_settle();
    return arg;
}

static void nobody_left(void) {
    must(rigel_acquire(a, RIGEL_READ_WRITE, NULL));
    must(rigel_detach(a));
    wait_beside(exit_late, false, a);
}

static void measure(const char *name, void (*deadlock)(void)) {
    double times[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        delay = 40000000L + 1700000L * i;
        reported_at = 0;
        deadlock();
        require(reported_at > 0, "the deadlock was not reported");
        times[i] = 1e3 * (reported_at - certain_at);
        must(rigel_wait_all());
    }
    double middle = median(times, ROUNDS);
    printf("%-34s %10.3f %10.3f\n", name, middle, times[ROUNDS - 1]);
}

int main(void) {
    int x = 0, y = 0;
    pthread_barrier_init(&ready, NULL, 2);
    must(rigel_init(NULL));
    must(rigel_register_variable(&a, "a", &x, sizeof x));
    must(rigel_register_variable(&b, "b", &y, sizeof y));
    printf("%-34s %10s %10s\n", "deadlock", "median ms", "worst ms");
    measure("own hold", own_hold);
    measure("own hold behind 100,000 tasks", long_chain);
    measure("cycle between threads", two_threads);
    measure("closed by another thread's submit", late_submit);
    measure("holder exits", holder_exits);
    measure("nobody left", nobody_left);
    must(rigel_shutdown());
    return 0;
}
