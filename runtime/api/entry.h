/* What the public calls share: checking that Rigel is up, taking the graph lock, getting a slot,
 * and returning a status. It all runs on the calling thread. A function that takes the graph lock
 * holds it on success, and never after a failure. */
#ifndef RIGEL_API_ENTRY_H
#define RIGEL_API_ENTRY_H

#include "base/settings.h"
#include "base/status.h"
#include "checks/unheld.h"
#include "graph/implicit.h"

enum runtime_state {
    RUNTIME_DOWN,
    RUNTIME_UP,
    RUNTIME_WEDGED, /* shut down while a task that timed out still ran */
    RUNTIME_FORKED
};

/* api/lifecycle.c stores RUNTIME_UP with release once all is set up, and entry_check loads it with
 * acquire. A shutdown may begin right after that, so entry_lock also tests `graph.accepting`. */
extern _Atomic enum runtime_state runtime_state;

/* The first line of each public call that takes a lock. A signal handler may call exit, whose
 * handlers and destructors then call Rigel while the thread is in the middle of another call, with
 * a lock or a ready task in hand. Such a nested call would hang, so entry_check refuses it. The
 * signal fences keep the compiler from moving the call's work outside the count. */
#define ENTER_CALL __attribute__((cleanup(entry_leave))) struct caller *entered = entry_enter()

static inline struct caller *entry_enter(void) {
    struct caller *caller = caller_here();
    caller->calls_entered++;
    atomic_signal_fence(memory_order_seq_cst);
    return caller;
}

static inline void entry_leave(struct caller **caller) {
    atomic_signal_fence(memory_order_seq_cst);
    (*caller)->calls_entered--;
}

static inline bool entry_is_interruption(void) {
    return this_thread.calls_entered > 1;
}

/* Returns RIGEL_ESTATE, with the reason: a signal handler, a fork, or that Rigel is down. */
rigel_status entry_explain_state(void);

/* RIGEL_ESTATE unless Rigel is up. It takes no lock, which after a fork might never be free. */
static inline rigel_status entry_check(void) {
    return likely(load_acquire(&runtime_state) == RUNTIME_UP && !entry_is_interruption())
               ? RIGEL_OK
               : entry_explain_state();
}

/* Copies the site's file name, so that it outlasts the caller's library. Graph lock. */
static inline struct site entry_keep_site(struct site site) {
    return (struct site){submitter_keep_file(site.file), site.line};
}

/* entry_check for a call that may block. `instead` is what a task or callback can do. */
rigel_status entry_check_blocking(const char *instead);

/* entry_check, and then takes the graph lock if all is well. */
static inline rigel_status entry_lock(void) {
    rigel_status status = entry_check();
    if (unlikely(status))
        return status;
    graph_lock();
    if (likely(graph.accepting))
        return RIGEL_OK;
    graph_unlock();
    return fail(RIGEL_ESTATE, "Rigel is shutting down");
}

/* The slow part of entry_lock_for_node. Call it with the graph lock, which it drops on failure. */
rigel_status entry_await_credit(const char *call, struct site site, bool throttled);

/* entry_lock, and makes sure that a slot can be taken. If `throttled`, a program thread first waits
 * for room in the window. */
static inline rigel_status entry_lock_for_node(const char *call, struct site site, bool throttled) {
    rigel_status status = entry_lock();
    return unlikely(!status && graph.credit == 0) ? entry_await_credit(call, site, throttled)
                                                  : status;
}

/* Drops the graph lock, destroys `ended` unless it is NULL, and dispatches `ready`. Meanwhile
 * `graph.finishing_calls` keeps a shutdown waiting, since the caller may just have ended the last
 * hold that it waited for. */
void entry_unlock_and_finish(struct task *ready, struct handle *ended);

/* RIGEL_ESTATE while this thread records: for calls that would overtake the recorded tasks. */
rigel_status entry_check_not_recording(void);

/* Drops the graph lock for a moment to dispatch the implicit tasks that are ready. Says whether any
 * node may have been inserted. */
bool entry_dispatch_implicit(const struct implicit_tasks *implicit);

/* Lets the `holds` check watch the idle buffers, as a wait or a release returns. Graph lock. */
static inline void entry_watch_buffers(void) {
    if (unlikely(settings.checks & CHECK_HOLDS))
        unheld_watch_idle();
}

/* entry_lock and handle_find. On success the graph lock is held, which keeps the handle. With
 * `must_be_open`, a handle that is being unregistered is refused. */
rigel_status entry_lock_handle(rigel_handle value, bool must_be_open, struct handle **handle);

/* RIGEL_EINVAL for a piece, which ends with its view. Graph lock. */
rigel_status entry_check_unregistrable(rigel_handle handle);

rigel_status entry_check_device(int device);

/* entry_check, and the device of that index: NULL for RIGEL_HOST. */
rigel_status entry_find_memory(int index, struct device **device);

/* Checks a status with which the program ends an event or a hold. One that a wait would misread
 * becomes RIGEL_ETASK. */
rigel_status entry_check_outcome(rigel_status *outcome);

/* Sets the message from a cause, which the program has now collected. NULL gives RIGEL_OK. */
rigel_status entry_report(struct cause *cause);

/* The last line of a public call: on a failure, adds the call's name and site to the message. */
static inline rigel_status entry_return(rigel_status status, const char *call, const char *file,
                                        int line) {
    if (likely(status == RIGEL_OK))
        return status;
    /* A deadlock's message names the call in its chain. */
    return status_return(status, status == RIGEL_EDEADLOCK ? NULL : call,
                         (struct site){file, line});
}

#endif
