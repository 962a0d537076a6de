#include "api/wait.h"

#include "base/log.h"
#include "base/settings.h"
#include "graph/hold.h"
#include "graph/scope.h"
#include "policy/placement.h"
#include "profile/slices.h"
#include "trace/trace.h"
#include "watch/stall.h"

#define SPIN_TIME (50 * MICROSECOND)
/* Waking a thread takes tens of microseconds, and a GPU idles meanwhile. So while one has tasks, a
 * waiter spins through naps up to this long, as CUDA's own waits do. */
#define LONGEST_SPUN_NAP (2 * MILLISECOND)
#define FIRST_NAP MILLISECOND
/* Another thread's submit or exit can turn a wait into a deadlock. Looking again this often keeps
 * all of that off the path of tasks that do not block. */
#define LONGEST_NAP (20 * MILLISECOND)

/* Naps grow with the number of waiters, so that thousands of threads do not keep the lock busy. */
#define NAP_FOR_EACH_WAITER MILLISECOND
#define QUICK_SEARCH (5 * MICROSECOND) /* a search this short needs no pause after it */
#define FIRST_WINDOW_NAP (50 * MICROSECOND)
#define LONGEST_WINDOW_NAP (5 * MILLISECOND)

bool (*_Atomic nap_hook)(void);

/* Whether the hook wants the wait to end. No lock held. */
static bool call_nap_hook(void) {
    bool (*hook)(void) = atomic_load(&nap_hook);
    return hook && hook();
}

/* Says whether an external hold has ended since `*count` was taken, and takes it again. While such
 * holds keep ending, as they do when messages come and go, even a long wait is no stall. */
static bool external_holds_have_moved(uint64_t *count) {
    uint64_t before = *count;
    *count = hold_counts.external_ended;
    return *count != before;
}

/* Prints the chain from the waiter to a hold or an open event. False if there is none: a stall
 * behind a running task is the watchdog's to report. */
static bool report_stall(const struct waiter *waiter, nanos waited) {
    struct text chain = {0};
    if (!deadlock_describe_wait(waiter, &chain))
        return false;
    graph_unlock();
    text_add(&chain, ";\n  another thread may still end that, so the wait goes on");
    stall_describe_outside(&chain);
    log_line(LOG_ERROR, "stall: for %s, %s", duration_of(waited).chars, chain.chars);
    graph_lock();
    return true;
}

static bool sleep_until(struct waiter *waiter, bool (*is_over)(const struct waiter *), nanos nap,
                        nanos spin) {
    struct event_count *wakeup = waiter->kind == WAIT_NODE    ? graph_wakeup_for(waiter->node)
                                 : waiter->kind == WAIT_SCOPE ? &waiter->scope->wakeup
                                                              : &graph.wakeup;
    graph_unlock();
    bool gives_up = call_nap_hook() && waiter->may_give_up, over = false;
    nanos start = clock_now();
    for (nanos slept = 0; !gives_up && !over && slept < nap; slept = clock_now() - start)
        WAIT_UNLESS(over = is_over(waiter), wakeup, spin, nap - slept);
    graph_lock();
    if (gives_up)
        waiter->deadline = start;
    return over;
}

/* How long the last search for a deadlock took; graph lock. Among many holds or in a huge graph
 * that can be long, so the next search waits several times as long, for each waiting thread.
 * Searches then take a small part of the time, and where they are quick a deadlock is still found
 * at once. */
static nanos search_time;

static nanos pause_between_searches(void) {
    return search_time < QUICK_SEARCH ? 0 : 8 * search_time * (nanos)waiter_count;
}

/* A cycle needs a hold of this thread's or of one that exited, so the first search of a wait is
 * skipped without one. Only a thorough search asks whether any thread is left to end the wait. */
static rigel_status search(struct waiter *waiter, bool is_thorough) {
    if (waiter->deadline || (!is_thorough && !this_thread.holds && !hold_counts.orphaned))
        return RIGEL_OK;
    nanos start = clock_now();
    rigel_status status = deadlock_find_cycle(waiter);
    if (!status && is_thorough)
        status = deadlock_find_ownerless(waiter);
    if (!status && is_thorough)
        status = deadlock_find_among_children(waiter);
    search_time =
        status ? 0 : clock_now() - start; /* one that has found a deadlock is not repeated */
    return status;
}

rigel_status wait_search_if_quick(struct waiter *waiter) {
    return pause_between_searches() ? RIGEL_OK : search(waiter, false);
}

static bool has_selected_work(const struct waiter *waiter) {
    if (graph_in_flight() == 0)
        return false;
    EACH_NODE (node)
        if (waiter_selects(waiter, node))
            return true;
    return false;
}

static nanos spin_time(nanos nap) {
    if (nap <= LONGEST_SPUN_NAP && placement_gpus_are_busy())
        return nap;
    return nap == FIRST_NAP ? SPIN_TIME : 0;
}

static rigel_status watch_and_wait(struct waiter *waiter, bool (*is_over)(const struct waiter *)) {
    nanos start = clock_now(), searched_at = start;
    nanos report_at = settings.stall_time ? start + settings.stall_time : FOREVER;
    uint64_t ended = hold_counts.external_ended;
    for (nanos nap = FIRST_NAP;
         waiter->kind == WAIT_SOME ? has_selected_work(waiter) : !is_over(waiter);
         nap = MIN(2 * nap, MAX(LONGEST_NAP, NAP_FOR_EACH_WAITER * (nanos)waiter_count))) {
        nanos now = clock_now(), left = waiter->deadline ? waiter->deadline - now : FOREVER;
        if (left <= 0)
            return fail(RIGEL_EBUSY, "the time is up");
        if (now - searched_at >= pause_between_searches()) {
            rigel_status status = search(waiter, nap != FIRST_NAP);
            if (status)
                return status;
            searched_at = now;
        }
        if (external_holds_have_moved(&ended) && report_at != FOREVER)
            report_at = now + settings.stall_time;
        if (now >= report_at)
            report_at = report_stall(waiter, now - start) ? FOREVER : now + settings.stall_time;
        if (sleep_until(waiter, is_over, MIN(nap, left), MIN(spin_time(nap), left)))
            break;
    }
    return RIGEL_OK;
}

rigel_status wait_set_limit(struct waiter *waiter, double seconds) {
    if (!(seconds >= 0))
        return fail(RIGEL_EINVAL, "the time limit, %g, is not a number of seconds", seconds);
    if (seconds < RIGEL_NO_LIMIT)
        waiter->deadline = clock_now() + (nanos)(seconds * (double)SECOND);
    return RIGEL_OK;
}

rigel_status wait_until(struct waiter *waiter, bool (*is_over)(const struct waiter *waiter)) {
    assert_held(&graph.lock);
    /* Threads that finish work notify `graph.wakeup` only while `waiting_for_all` is positive. The
     * other side is graph_announce_idle, and unlock_and_wake in api/holds.c for the end of a
     * hold. */
    int for_all = waiter->kind != WAIT_NODE && waiter->kind != WAIT_SCOPE;
    atomic_fetch_add(&graph.waiting_for_all, for_all);
    /* A thread that is cancelled here would take a lock or its entry among the waiters with it. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    slice_begin_wait(waiter);
    rigel_status status = watch_and_wait(waiter, is_over);
    trace_end_own_slice(status ? status_message() : NULL);
    pthread_setcancelstate(cancel_state, NULL);
    atomic_fetch_sub(&graph.waiting_for_all, for_all);
    return status;
}

bool wait_nothing_is_pending(const struct waiter *waiter) {
    (void)waiter;
    return graph_in_flight() == 0;
}

/* The lowest serial above `after` among the selected work that is marked, or that is not;
 * UINT64_MAX if there is none. */
static uint64_t first_selected(const struct waiter *waiter, const struct search *search,
                               bool is_marked, uint64_t after) {
    uint64_t first = UINT64_MAX;
    EACH_NODE (node) {
        uint64_t serial = load_relaxed(&node->serial);
        if (serial > after && search_has(search, node) == is_marked && waiter_selects(waiter, node))
            first = MIN(first, serial);
    }
    return first;
}

uint64_t wait_first_blocked(const struct waiter *waiter) {
    struct search blocked = deadlock_mark_blocked(waiter);
    return first_selected(waiter, &blocked, true, 0);
}

/* A waiter covers a range of serials, so it goes from one run of unblocked work to the next. */
rigel_status wait_for_unblocked(struct waiter *waiter) {
    assert_held(&graph.lock);
    uint64_t after = waiter->after, before = waiter->before;
    rigel_status status = RIGEL_OK;
    waiter_enter(waiter);
    while (!status) {
        struct search blocked = deadlock_mark_blocked(waiter);
        uint64_t first = first_selected(waiter, &blocked, false, 0);
        if (first == UINT64_MAX)
            break;
        uint64_t end = MIN(first_selected(waiter, &blocked, true, first), graph.last_serial + 1);
        waiter->after = first - 1;
        waiter->before = before ? MIN(before, end) : end;
        status = wait_until(waiter, wait_nothing_is_pending);
        waiter->after = after;
        waiter->before = before;
    }
    waiter_leave(waiter);
    return status;
}

void wait_note_try(struct waiter waiter, unsigned mode, bool is_busy) {
    assert_held(&graph.lock);
    /* Of the things that a loop polls, only one is followed, until it is free or no longer polled.
     * `target` is odd for a handle and even for an event. */
    static _Thread_local struct {
        uint64_t target;
        nanos since, last;
        bool is_reported;
    } poll;
    uint64_t target =
        waiter.wanted ? 2 * (uint64_t)waiter.wanted->generation + 1 : 2 * waiter.serial;
    if (!is_busy && target == poll.target)
        poll.target = 0;
    if (!is_busy || !settings.stall_time)
        return;
    nanos now = clock_now();
    if (!poll.target || now - poll.last > settings.stall_time) {
        poll.target = target;
        poll.since = now;
        poll.is_reported = false;
    }
    poll.last = target == poll.target ? now : poll.last;
    if (target != poll.target || poll.is_reported || now - poll.since < settings.stall_time)
        return;

    struct text chain = {0};
    waiter.call = this_thread.call_name ? this_thread.call_name : waiter.call;
    poll.is_reported = waiter.wanted ? deadlock_describe_access(&waiter, mode, &chain)
                                     : deadlock_describe_wait(&waiter, &chain);
    if (poll.is_reported) {
        graph_unlock();
        log_line(LOG_ERROR, "stall: for %s, %s;\n  the call stays busy until that ends",
                 duration_of(now - poll.since).chars, chain.chars);
        graph_lock();
    }
    poll.since = now;
}

/* Whether the window is so full of blocked work that it cannot drain. A running task may be about
 * to release a hold, so it gets the stall time to do that. So do external holds, unless their end
 * could not make enough room. */
static bool window_must_grow(size_t in_flight, nanos waited) {
    nanos patience = settings.stall_time ? settings.stall_time : 10 * SECOND;
    if (waited > patience)
        return deadlock_blocked_work(true) > graph.window / 2;
    return deadlock_blocked_work(false) > graph.window / 2 &&
           deadlock_blocked_work(true) == in_flight;
}

/* The waiter polls, so that finishing a task costs nothing for the window's sake. */
bool wait_for_window(const char *call, struct site site) {
    assert_held(&graph.lock);
    struct waiter waiter = {.kind = WAIT_WINDOW, .call = call, .site = site};
    waiter_enter(&waiter);
    slice_begin_wait(&waiter);
    nanos start = clock_now();
    uint64_t ended = hold_counts.external_ended;
    bool gives_up = false;
    for (nanos nap = FIRST_WINDOW_NAP; !gives_up; nap = MIN(nap + nap / 2, LONGEST_WINDOW_NAP)) {
        size_t in_flight = graph_in_flight(),
               low_mark = graph.window - MIN(graph_window_slack(), graph.window);
        if (in_flight <= low_mark)
            break;
        if (external_holds_have_moved(&ended))
            start = clock_now();
        if (window_must_grow(in_flight, clock_now() - start)) {
            graph.window = MAX(graph.window, 2 * in_flight);
            break;
        }

        graph_unlock();
        gives_up = call_nap_hook();
        atomic_fetch_add(&graph.waiting_for_all, 1); /* workers that run dry wake us early */
        WAIT_UNLESS(graph_in_flight() <= low_mark, &graph.wakeup, 0, nap);
        atomic_fetch_sub(&graph.waiting_for_all, 1);
        graph_lock();
    }
    trace_end_own_slice(NULL);
    waiter_leave(&waiter);
    return !gives_up;
}
