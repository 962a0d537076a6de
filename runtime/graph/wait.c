#include "graph/wait.h"

#include "base/log.h"
#include "base/settings.h"
#include "graph/hold.h"
#include "graph/slices.h"

#define SPIN_TIME (50 * MICROSECOND)
#define FIRST_NAP MILLISECOND
/* Another thread's submit or exit can turn a wait into a deadlock. Looking again this often keeps
 * all of that off the path of tasks that do not block. */
#define LONGEST_NAP (20 * MILLISECOND)

#define FIRST_WINDOW_NAP (50 * MICROSECOND)
#define LONGEST_WINDOW_NAP (5 * MILLISECOND)

void (*_Atomic outside_describer)(char *text, size_t room);

void wait_describe_outside(struct text *text) {
    void (*describe)(char *, size_t) = atomic_load(&outside_describer);
    char lines[TEXT_CAPACITY / 2] = "";
    if (describe)
        describe(lines, sizeof lines);
    text_add(text, "%s", lines);
}

/* Messages that come and go are no stall, however long the wait. Says whether a loan has ended
 * since the count was taken, and takes it again. */
static bool loans_have_moved(uint64_t *count) {
    uint64_t before = *count;
    *count = hold_counts.loans_ended;
    return *count != before;
}

/* Stalls behind a running task are the watchdog's to report. */
static bool report_stall(const struct waiter *waiter, nanos waited) {
    struct text chain;
    text_clear(&chain);
    if (!deadlock_describe_wait(waiter, &chain))
        return false;
    lock_drop(&graph.lock);
    text_add(&chain, ";\n  another thread may still end that, so the wait goes on");
    wait_describe_outside(&chain);
    log_line(LOG_ERROR, "stall: for %s, %s", duration_of(waited).chars, chain.chars);
    lock_take(&graph.lock);
    return true;
}

static bool sleep_until(const struct waiter *waiter, bool (*is_over)(const struct waiter *),
                        nanos nap) {
    lock_drop(&graph.lock);
    nanos start = clock_now();
    bool over = false;
    for (nanos slept = 0; !over && slept < nap; slept = clock_now() - start) {
        uint32_t token = bell_listen(&graph.bell);
        over = is_over(waiter);
        if (!over)
            bell_sleep(&graph.bell, token, nap == FIRST_NAP ? SPIN_TIME : 0, nap - slept);
        bell_leave(&graph.bell);
    }
    lock_take(&graph.lock);
    return over;
}

static rigel_status watch_and_wait(struct waiter *waiter, bool (*is_over)(const struct waiter *)) {
    nanos start = clock_now();
    nanos report_at = settings.stall_time ? start + settings.stall_time : FOREVER;
    nanos search_at = start;
    uint64_t loans = hold_counts.loans_ended;
    for (nanos nap = FIRST_NAP; !is_over(waiter); nap = MIN(2 * nap, LONGEST_NAP)) {
        rigel_status status = deadlock_find_cycle(waiter);
        nanos now = clock_now();
        if (!status && nap != FIRST_NAP && now >= search_at) {
            status = deadlock_find_abandonment(waiter);
            search_at = now + 10 * (clock_now() - now); /* a huge graph must not hog the lock */
        }
        if (status)
            return status;
        if (loans_have_moved(&loans) && report_at != FOREVER)
            report_at = now + settings.stall_time;
        if (now >= report_at)
            report_at = report_stall(waiter, now - start) ? FOREVER : now + settings.stall_time;
        if (sleep_until(waiter, is_over, nap))
            break;
    }
    return RIGEL_OK;
}

rigel_status wait_until(struct waiter *waiter, bool (*is_over)(const struct waiter *waiter)) {
    int for_all = waiter->kind != WAIT_NODE;
    atomic_fetch_add(&graph.waiting_for_all, for_all);
    slice_begin_wait(waiter);
    rigel_status status = watch_and_wait(waiter, is_over);
    slice_end_wait(status);
    atomic_fetch_sub(&graph.waiting_for_all, for_all);
    return status;
}

/* What runs may be about to release a hold, so it gets the stall time to do that. So do loans,
 * unless their end could not make enough room. */
static bool window_must_grow(size_t in_flight, nanos waited) {
    nanos patience = settings.stall_time ? settings.stall_time : 10 * SECOND;
    if (waited > patience)
        return deadlock_blocked_work() > graph.window / 2;
    return deadlock_work_blocked_from_inside() > graph.window / 2 &&
           deadlock_blocked_work() == in_flight;
}

/* It polls, so that finishing a task costs nothing for the window's sake. */
void wait_for_window(const char *call, struct site site) {
    struct waiter waiter = {.kind = WAIT_WINDOW, .call = call, .site = site};
    waiter_enter(&waiter);
    slice_begin_wait(&waiter);
    nanos start = clock_now();
    uint64_t loans = hold_counts.loans_ended;
    for (nanos nap = FIRST_WINDOW_NAP;; nap = MIN(nap + nap / 2, LONGEST_WINDOW_NAP)) {
        size_t in_flight = graph_in_flight(),
               low_mark = graph.window - MIN(graph_window_slack(), graph.window);
        if (in_flight <= low_mark)
            break;
        if (loans_have_moved(&loans))
            start = clock_now();
        if (window_must_grow(in_flight, clock_now() - start)) {
            graph.window = MAX(graph.window, 2 * in_flight);
            break;
        }

        lock_drop(&graph.lock);
        atomic_fetch_add(&graph.waiting_for_all, 1); /* workers that run dry wake us early */
        uint32_t token = bell_listen(&graph.bell);
        if (graph_in_flight() > low_mark)
            bell_sleep(&graph.bell, token, 0, nap);
        bell_leave(&graph.bell);
        atomic_fetch_sub(&graph.waiting_for_all, 1);
        lock_take(&graph.lock);
    }
    slice_end_wait(RIGEL_OK);
    waiter_leave(&waiter);
}
