/* The public calls that ask for a hold without waiting, external holds among them, and those that
 * release, detach or weaken any hold. Any thread may make them. They change holds under the graph
 * lock, and dispatch what became ready after dropping it. */
#include "api/entry.h"

#include "api/admit.h"
#include "sched/dispatch.h"
#include "sched/grant.h"

static rigel_status ask_for_hold(rigel_access access, rigel_acquired *callback, void *arg,
                                 bool is_external, struct site site) {
    const char *call = is_external ? "rigel_lend" : "rigel_acquire_async";
    rigel_status status =
        callback ? entry_check_not_recording() : fail(RIGEL_EINVAL, "the callback is NULL");
    if (status || (status = entry_lock_for_node(call, site, true)))
        return entry_return(status, call, site.file, site.line);
    struct task *ready = NULL;
    struct task *hold = admit_and_prepare(
        &(struct request){.kind = TASK_HOLD, .site = site, .data = &access, .data_count = 1},
        &ready, &status);
    if (hold) {
        hold->cpu_only = !is_external;
        task_extra(hold)->hold.callback = callback;
        hold->extra.callback_arg = arg;
        if (hold_insert(hold))
            task_push(&ready, hold);
    }
    graph_unlock();
    dispatch(ready);
    return entry_return(status, call, site.file, site.line);
}

rigel_status rigel_acquire_async_at(rigel_handle handle, rigel_mode mode, rigel_acquired *callback,
                                    void *arg, const char *file, int line) {
    ENTER_CALL;
    return ask_for_hold((rigel_access){handle, mode}, callback, arg, false,
                        (struct site){file, line});
}

rigel_status rigel_lend_at(rigel_handle handle, rigel_mode mode, rigel_acquired *callback,
                           void *arg, const char *file, int line) {
    ENTER_CALL;
    return ask_for_hold((rigel_access){handle, mode}, callback, arg, true,
                        (struct site){file, line});
}

/* Drops the graph lock, and dispatches the nodes that waited for a hold. */
static void unlock_and_wake(struct task *ready) {
    entry_unlock_and_finish(ready, NULL);
    if (atomic_load(&graph.waiting_for_all))
        event_count_notify(&graph.wakeup); /* shutdown waits for holds too */
}

enum letting_go {
    END,
    DETACH,
    WEAKEN
};

static rigel_status let_go(rigel_handle value, enum letting_go how) {
    rigel_status status = entry_lock();
    if (status)
        return status;
    struct handle *handle = handle_find(value);
    struct task *hold = handle ? hold_find(handle, how == DETACH) : NULL, *ready = NULL;
    if (hold && how == DETACH)
        hold_detach(hold);
    else if (hold && how == WEAKEN)
        ready = order_weaken(hold);
    else if (hold)
        ready = grant_end(hold);
    if (!this_thread.is_ours && handle && !view_of(handle))
        entry_watch_buffers();
    unlock_and_wake(ready);
    return hold ? RIGEL_OK : RIGEL_EINVAL;
}

rigel_status rigel_release_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    return entry_return(let_go(handle, END), "rigel_release", file, line);
}

rigel_status rigel_detach_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    return entry_return(let_go(handle, DETACH), "rigel_detach", file, line);
}

rigel_status rigel_weaken_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    return entry_return(let_go(handle, WEAKEN), "rigel_weaken", file, line);
}

static rigel_status end_external_hold(rigel_handle value, rigel_status outcome,
                                      const char *message) {
    rigel_status status = entry_check_outcome(&outcome);
    if (status || (status = entry_lock()))
        return status;
    struct handle *handle = handle_find(value);
    struct task *hold = handle ? hold_find_external(handle) : NULL;
    if (hold && outcome && (hold->operands[0].mode & RIGEL_WRITE)) {
        struct cause *cause =
            cause_new_expected(outcome, message ? message : "no reason was given");
        data_poison(handle, cause);
        cause_drop(cause);
    }
    unlock_and_wake(hold ? grant_end(hold) : NULL);
    return hold ? RIGEL_OK : RIGEL_EINVAL;
}

rigel_status rigel_end_loan(rigel_handle handle, rigel_status status, const char *message) {
    ENTER_CALL;
    return entry_return(end_external_hold(handle, status, message), "rigel_end_loan", NULL, 0);
}
