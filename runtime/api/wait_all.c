/* The public calls that wait for all the tasks, or cancel tasks. Only a program thread may wait;
 * any thread may cancel. Cancelling marks a task, which is skipped when its turn comes. */
#include "api/entry.h"

#include "api/settle.h"
#include "api/users.h"
#include "api/wait.h"

static rigel_status wait_all(struct site site) {
    rigel_status status = entry_check_blocking(
        this_thread.body ? "a body can wait for its own children, with rigel_wait_children"
                         : "submit a task that comes after the others");
    if (status || (status = entry_lock()))
        return status;
    struct waiter waiter = {
        .kind = WAIT_ALL, .call = "rigel_wait_all", .site = site, .may_give_up = true};
    waiter_enter(&waiter);
    status = wait_until(&waiter, wait_nothing_is_pending);
    if (!status && !list_is_empty(&graph.unsettled)) {
        struct implicit_tasks implicit = implicit_begin(site);
        status = settle_handles(&implicit);
        if (entry_dispatch_implicit(&implicit) && !status)
            status = wait_until(&waiter, wait_nothing_is_pending);
    }
    if (devices.count) { /* as a waiter, since shutdown waits for those */
        graph_unlock();
        memories_give_back();
        graph_lock();
    }
    waiter_leave(&waiter);
    entry_watch_buffers();
    site = entry_keep_site(site);
    graph_unlock();
    return status ? status : users_collect_failures(site.file, false);
}

rigel_status rigel_wait_all_at(const char *file, int line) {
    ENTER_CALL;
    return entry_return(wait_all((struct site){file, line}), "rigel_wait_all", file, line);
}

static rigel_status cancel(rigel_event done) {
    rigel_status status;
    struct task *task = slot_of_event(done, &status);
    if (status)
        return status;
    if (!done.serial || (task && task->kind != TASK_BODY))
        return fail(RIGEL_EINVAL, "the event is not a task's; fail it with rigel_event_signal");
    /* This races with task_may_run in graph/body.c, which the task's owner calls as it starts the
     * task. Whoever first changes `cancellation` wins. */
    uint8_t found = MAY_BE_CANCELED;
    if (task && task->extra.has_event &&
        (atomic_compare_exchange_strong(&task->extra.cancellation, &found, CANCELED) ||
         found == CANCELED))
        return RIGEL_OK;
    return fail(RIGEL_EBUSY, "the task has started already");
}

rigel_status rigel_cancel_at(rigel_event done, const char *file, int line) {
    ENTER_CALL;
    rigel_status status = entry_lock();
    if (!status) {
        status = cancel(done);
        graph_unlock();
    }
    return entry_return(status, "rigel_cancel", file, line);
}

rigel_status rigel_cancel_all_at(const char *file, int line) {
    ENTER_CALL;
    rigel_status status = entry_lock();
    if (!status) {
        atomic_store(&graph.cancel_through, graph.last_serial);
        graph_unlock();
    }
    return entry_return(status, "rigel_cancel_all", file, line);
}
