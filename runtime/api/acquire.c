/* The calls that block a program thread until its turn on a handle: acquire, unregister and
 * rigel_wait_for_handle. Each inserts a hold, waits for that hold's predecessors, and then waits
 * for the data. Only the first wait can be a deadlock, and the hold is then withdrawn.
 *
 * The caller sleeps until `hold.go` is set. grant_dispatch in sched/grant.c sets it, when the hold
 * becomes ready or is woken from being parked, and then notifies the hold's event count. The caller
 * clears it before each claim of the data, so a wake-up that races with the claim is not lost. A
 * caller whose time is up races with grant_dispatch for `go`: see hold_abandon. */
#include "api/entry.h"

#include "api/admit.h"
#include "api/children.h"
#include "api/submit.h"
#include "api/wait.h"
#include "data/coherence.h"
#include "graph/hold.h"
#include "profile/slices.h"
#include "sched/grant.h"
#include "trace/trace.h"

/* A blocking call that takes a place in a handle's order. */
struct blocking_acquire {
    struct waiter waiter;
    struct task *hold;
    struct handle *handle;
    bool is_on_piece;
    bool is_unregister;
    bool is_try;
    bool only_waits;
    unsigned char contents_before; /* the handle's, before the hold marked it as written */
    struct grant grant;
    struct task *preceding; /* implicit tasks that are ready, yet to be dispatched */
    uint64_t admitted_at;   /* the graph's last serial after an earlier attempt; or 0 */
};

static void unlock(struct blocking_acquire *call) {
    entry_unlock_and_finish(call->preceding, NULL);
    call->preceding = NULL;
}

static bool may_go(const struct waiter *waiter) {
    return atomic_load(&waiter->node->extra.hold.go) == HOLD_MAY_GO;
}

/* After RIGEL_EBUSY the hold is no longer the caller's, and the waiter has left. Graph lock. */
static rigel_status await_go(struct blocking_acquire *call) {
    rigel_status status = wait_until(&call->waiter, may_go);
    if (status != RIGEL_EBUSY)
        return status;
    if (!hold_abandon(call->hold, call->contents_before))
        return RIGEL_OK;
    waiter_leave(&call->waiter);
    return fail(status, "%s is still in use, and the time is up", handle_label(call->handle).chars);
}

/* Waits for the predecessors. On a deadlock the hold is taken out again. Graph lock. */
static rigel_status await_turn(struct blocking_acquire *call) {
    struct task *hold = call->hold;
    struct ordering before = call->handle->order;
    call->contents_before = before.contents;
    call->handle->order.closing = call->is_unregister;
    call->waiter.kind = WAIT_NODE;
    call->waiter.node = hold;
    call->waiter.serial = load_relaxed(&hold->serial);
    waiter_enter(&call->waiter);
    bool ready = hold_insert(hold);
    rigel_status status = ready ? RIGEL_OK : wait_search_if_quick(&call->waiter);
    if (status) { /* a wait that is refused shows in the trace too */
        slice_begin_wait(&call->waiter);
        trace_end_own_slice(status_message());
    }
    if (!status && call->preceding) {
        unlock(call);
        graph_lock();
    }
    if (ready || (!status && (status = await_go(call)) != RIGEL_EDEADLOCK))
        return status;
    waiter_leave(&call->waiter);
    hold_withdraw(hold, &before);
    if (call->is_unregister)
        call->handle->order.closing = false;
    return RIGEL_EDEADLOCK;
}

/* The counterpart of grant_try for an unregister: false if the hold was parked, and otherwise the
 * graph lock is held. `*result` tells whether the handle may be destroyed. */
static bool try_to_end(struct blocking_acquire *call, enum claim_result *result) {
    struct task *hold = call->hold;
    task_mark_fetching(hold);
    *result = data_claim_last(call->handle, call->contents_before != CONTENTS_NONE, &hold->parked,
                              &call->grant.cause);
    if (*result == CLAIM_PARKED)
        return false;
    graph_lock();
    call->grant.ready = grant_end(hold);
    return true;
}

/* The same for a hold that only waits. */
static bool try_to_pass(struct blocking_acquire *call) {
    task_mark_fetching(call->hold);
    if (data_park_on_users(call->handle, &call->hold->parked))
        return false;
    graph_lock();
    call->grant.ready = grant_end(call->hold);
    return true;
}

/* Waits for devices and copies, which cannot deadlock, and fills `call->grant`. Graph lock, before
 * and after. The waiter leaves under the same lock as the grant, or another thread's search could
 * take this one to be waiting for its own hold. */
static rigel_status await_data(struct blocking_acquire *call, enum claim_result *result) {
    for (;;) {
        graph_unlock();
        atomic_store(&call->hold->extra.hold.go, HOLD_SLEEPS);
        if (call->is_unregister ? try_to_end(call, result)
            : call->only_waits  ? try_to_pass(call)
                                : grant_try(call->hold, &call->grant))
            break;
        graph_lock();
        if (await_go(call) == RIGEL_EBUSY)
            return RIGEL_EBUSY;
    }
    waiter_leave(&call->waiter);
    return RIGEL_OK;
}

static bool is_in_use(const struct handle *handle, unsigned mode, void *unused) {
    (void)unused;
    return !order_is_clear(handle, mode);
}

/* A change of view cannot be taken back, and would keep the siblings of a held piece waiting. So a
 * call that is going to fail must find out before it makes one. Graph lock. */
static rigel_status refuse_early(const struct blocking_acquire *call, rigel_handle value,
                                 rigel_mode mode) {
    const struct handle *handle = handle_find(value);
    if (!handle || !handle->order.needs_implicit_tasks || handle->order.closing ||
        !access_is_basic(mode) || !(call->is_try || this_thread.holds) ||
        !implicit_meets_obstacle(handle, mode, is_in_use, NULL))
        return RIGEL_OK;
    return call->is_try ? fail(RIGEL_EBUSY, "%s is in use", handle_label(handle).chars)
                        : deadlock_find_before_access(call->waiter, handle, mode);
}

/* Tells the stall detection of polling loops how a rigel_try_acquire went. Graph lock. */
static void note_try(const struct blocking_acquire *call, rigel_handle value, rigel_mode mode,
                     rigel_status status) {
    struct waiter waiter = call->waiter;
    if (call->is_try && (!status || status == RIGEL_EBUSY) && (waiter.wanted = handle_find(value)))
        wait_note_try(waiter, mode, status == RIGEL_EBUSY);
}

/* Admits the access, and prepares `call->hold` without inserting it. On success the graph lock is
 * held. A second attempt skips the admission if no node has been inserted since the first. */
static rigel_status prepare_acquire(struct blocking_acquire *call, rigel_handle handle,
                                    rigel_mode mode, const char *instead) {
    rigel_status status = entry_check_blocking(instead);
    if (status || (status = entry_lock_for_node(call->waiter.call, call->waiter.site, false)))
        return status;
    struct request request = {.kind = TASK_HOLD,
                              .site = call->waiter.site,
                              .data = &(rigel_access){handle, mode},
                              .data_count = 1,
                              .is_unregister = call->is_unregister,
                              .only_waits = call->only_waits};
    bool is_admitted = call->admitted_at && call->admitted_at == graph.last_serial &&
                       relatives_renew(handle_find(handle), mode & RIGEL_WRITE);
    if (call->is_unregister)
        status = entry_check_unregistrable(handle);
    if (!status && !(status = refuse_early(call, handle, mode)))
        call->hold = is_admitted ? task_prepare(&request, &status)
                                 : admit_and_prepare(&request, &call->preceding, &status);
    if (status) {
        note_try(call, handle, mode, status);
        unlock(call);
        return status;
    }
    call->handle = call->hold->operands[0].handle;
    call->is_on_piece = view_of(call->handle) != NULL;
    return RIGEL_OK;
}

/* Call it with the graph lock, which it drops. Destroys `ended` unless that is NULL. */
static rigel_status finish_acquire(struct blocking_acquire *call, struct handle *ended) {
    if (!call->is_on_piece)
        entry_watch_buffers();
    entry_unlock_and_finish(call->grant.ready, ended);
    rigel_status status = entry_report(call->grant.cause);
    cause_drop(call->grant.cause);
    return status;
}

static rigel_status acquire(struct blocking_acquire *call, rigel_handle handle, rigel_mode mode,
                            rigel_buffer *buffer) {
    bool waits = !call->is_try;
    const char *instead = "use rigel_acquire_async";
    call->waiter.may_give_up = true;
    rigel_status status = prepare_acquire(call, handle, mode, instead);
    /* Implicit tasks that are ready may end as soon as they are dispatched. So a try dispatches
     * them and prepares again, before it decides that the handle is busy. */
    if (!status && !waits && call->preceding) {
        call->admitted_at = graph.last_serial;
        unlock(call);
        status = prepare_acquire(call, handle, mode, instead);
    }
    if (status)
        return status;
    if (!waits && !(order_is_clear(call->handle, mode) && data_is_settled(call->hold->operands)))
        status = fail(RIGEL_EBUSY, "%s is in use", handle_label(call->handle).chars);
    note_try(call, handle, mode, status);
    if (status || (status = await_turn(call)) || (status = await_data(call, NULL))) {
        unlock(call);
        return status;
    }
    if (buffer && !call->grant.cause)
        *buffer = call->grant.buffer;
    return finish_acquire(call, NULL);
}

rigel_status rigel_acquire_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                              const char *file, int line) {
    ENTER_CALL;
    struct blocking_acquire call = {.waiter = {.call = "rigel_acquire", .site = {file, line}}};
    return entry_return(acquire(&call, handle, mode, buffer), call.waiter.call, file, line);
}

rigel_status rigel_acquire_for_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                                  double seconds, const char *file, int line) {
    ENTER_CALL;
    struct blocking_acquire call = {.waiter = {.call = "rigel_acquire_for", .site = {file, line}}};
    rigel_status status = wait_set_limit(&call.waiter, seconds);
    if (!status)
        status = acquire(&call, handle, mode, buffer);
    return entry_return(status, call.waiter.call, file, line);
}

rigel_status rigel_try_acquire_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                                  const char *file, int line) {
    ENTER_CALL;
    struct blocking_acquire call = {.waiter = {.call = "rigel_try_acquire", .site = {file, line}},
                                    .is_try = true};
    return entry_return(acquire(&call, handle, mode, buffer), call.waiter.call, file, line);
}

/* The hold is admitted and ranked as a write. Without its mode, it gives the handle no contents. */
static rigel_status wait_for_handle(struct blocking_acquire *call, rigel_handle handle) {
    rigel_status status = prepare_acquire(call, handle, RIGEL_WRITE, "use a task's callback");
    if (status)
        return status;
    call->hold->operands[0].mode = 0;
    if ((status = await_turn(call))) {
        unlock(call);
        return status;
    }
    await_data(call, NULL);
    return finish_acquire(call, NULL);
}

rigel_status rigel_wait_for_handle_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    struct blocking_acquire call = {
        .waiter = {.call = "rigel_wait_for_handle", .site = {file, line}}, .only_waits = true};
    return entry_return(wait_for_handle(&call, handle), call.waiter.call, file, line);
}

static bool is_registered_by(const struct running_body *body, rigel_handle value) {
    struct handle *handle;
    if (entry_lock_handle(value, false, &handle))
        return false;
    bool is_own =
        handle->features && handle->features->registered_by == load_relaxed(&body->task->serial);
    graph_unlock();
    return is_own;
}

/* Only the body's children can have that data, so waiting for them is enough. */
static rigel_status unregister_in_body(rigel_handle handle, struct site site) {
    rigel_status status = submit_internal(TASK_UNREGISTER, (rigel_access)RIGEL_W(handle), NULL,
                                          "rigel_unregister", site);
    return status ? status : children_wait(&this_thread);
}

static rigel_status unregister(struct blocking_acquire *call, rigel_handle handle) {
    const struct running_body *body = calling_body(&this_thread);
    if (body && !running_body_is_on_gpu(body) && is_registered_by(body, handle))
        return unregister_in_body(handle, call->waiter.site);
    rigel_status status = prepare_acquire(call, handle, RIGEL_WRITE, "use rigel_unregister_async");
    if (status)
        return status;
    if ((status = await_turn(call))) {
        unlock(call);
        return status;
    }
    enum claim_result result = CLAIM_DONE;
    await_data(call, &result); /* which has no time limit here */
    bool is_seized = result == CLAIM_NEVER;
    struct phrase label = is_seized ? handle_label(call->handle) : (struct phrase){""};
    if (is_seized) {
        call->handle->order.closing = false;
        call->handle->order.contents = call->contents_before;
    }
    status = finish_acquire(call, is_seized ? NULL : call->handle);
    return is_seized ? fail(status, "%s stays registered: %s", label.chars, status_message())
                     : status;
}

rigel_status rigel_unregister_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    struct blocking_acquire call = {.waiter = {.call = "rigel_unregister", .site = {file, line}},
                                    .is_unregister = true};
    return entry_return(unregister(&call, handle), call.waiter.call, file, line);
}
