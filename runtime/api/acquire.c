/* The calls that wait for their turn on a handle: acquire and unregister. */
#include "api/entry.h"

#include "api/wait.h"
#include "base/thread.h"
#include "data/coherence.h"
#include "graph/hold.h"
#include "profile/slices.h"

/* A blocking call that takes a place in a handle's order. */
struct visit {
    struct waiter waiter;
    struct task *hold;
    struct handle *handle;
    bool is_to_piece;
    bool is_last; /* an unregister */
    bool is_try;
    unsigned char contents_before;
    struct cause *cause;
    struct task *preceding; /* ready nodes of a regrouping, yet to be dispatched */
    uint64_t regrouped_at;  /* the graph's last serial after an earlier attempt; or 0 */
};

static void unlock(struct visit *visit) {
    entry_unlock_and_finish(visit->preceding, NULL);
    visit->preceding = NULL;
}

static bool may_go(const struct waiter *waiter) {
    return atomic_load(&waiter->node->extra.hold.go);
}

/* Waits for the predecessors. On a deadlock the hold is taken out again. Graph lock. */
static rigel_status await_turn(struct visit *visit) {
    struct task *hold = visit->hold;
    struct ordering before = visit->handle->order;
    visit->contents_before = before.contents;
    visit->handle->order.closing = visit->is_last;
    visit->waiter.kind = WAIT_NODE;
    visit->waiter.node = hold;
    visit->waiter.serial = load_relaxed(&hold->serial);
    waiter_enter(&visit->waiter);
    bool ready = hold_insert(hold);
    rigel_status status = ready ? RIGEL_OK : wait_search_if_quick(&visit->waiter);
    if (status) { /* a wait that is refused shows in the trace too */
        slice_begin_wait(&visit->waiter);
        slice_end_wait(status);
    }
    if (!status && visit->preceding) {
        unlock(visit);
        lock_take(&graph.lock);
    }
    if (ready || (!status && wait_until(&visit->waiter, may_go) == RIGEL_OK))
        return RIGEL_OK;
    waiter_leave(&visit->waiter);
    hold_withdraw(hold, &before);
    if (visit->is_last)
        visit->handle->order.closing = false;
    return RIGEL_EDEADLOCK;
}

/* Waits for devices and copies, which cannot deadlock. Graph lock, before and after. */
static enum claim_result await_data(struct visit *visit) {
    struct task *hold = visit->hold;
    struct claim claim = {hold->operands, 1, &hold->parked, &visit->cause, 0};
    for (;;) {
        lock_drop(&graph.lock);
        atomic_store(&hold->extra.hold.go, false);
        enum claim_result result =
            visit->is_last ? data_claim_last(visit->handle, visit->contents_before != CONTENTS_NONE,
                                             &hold->parked, &visit->cause)
                           : data_claim_on_host(&claim);
        if (result == CLAIM_DONE && !visit->is_last && !visit->cause)
            data_record(hold->operands, 1, &visit->cause);
        lock_take(&graph.lock);
        if (result != CLAIM_PARKED) {
            waiter_leave(&visit->waiter);
            return result;
        }
        wait_until(&visit->waiter, may_go);
    }
}

static bool is_in_use(const struct handle *handle, unsigned mode, void *unused) {
    (void)unused;
    return !order_is_clear(handle, mode);
}

/* A change of view cannot be taken back, and would keep the siblings of a held piece waiting. So a
 * call that is going to fail must find out before it makes one. Graph lock. */
static rigel_status look_ahead(const struct visit *visit, rigel_handle value, rigel_mode mode) {
    const struct handle *handle = handle_find(value);
    if (!handle || !handle->order.is_intricate || handle->order.closing || mode < RIGEL_READ ||
        mode > RIGEL_READ_WRITE || !(visit->is_try || this_thread.holds) ||
        !regroup_meets_obstacle(handle, mode, is_in_use, NULL))
        return RIGEL_OK;
    return visit->is_try ? fail(RIGEL_EBUSY, "%s is in use", handle_label(handle).chars)
                         : deadlock_foresee(visit->waiter, handle, mode);
}

/* Graph lock. */
static void note_try(const struct visit *visit, rigel_handle value, rigel_mode mode,
                     rigel_status status) {
    struct waiter waiter = visit->waiter;
    if (visit->is_try && (!status || status == RIGEL_EBUSY) && (waiter.wanted = handle_find(value)))
        wait_note_try(waiter, mode, status == RIGEL_EBUSY);
}

static rigel_status prepare_visit(struct visit *visit, rigel_handle handle, rigel_mode mode,
                                  const char *instead) {
    rigel_status status = entry_check_blocking(instead);
    if (status || (status = entry_lock_for_node(visit->waiter.call, visit->waiter.site, false)))
        return status;
    bool is_regrouped = visit->regrouped_at && visit->regrouped_at == graph.last_serial;
    if (visit->is_last)
        status = entry_check_unregistrable(handle);
    if (!status && !(status = look_ahead(visit, handle, mode)))
        visit->hold =
            entry_prepare_access((struct request){.kind = TASK_HOLD,
                                                  .site = visit->waiter.site,
                                                  .is_regrouped = is_regrouped,
                                                  .is_unregister = visit->is_last},
                                 (rigel_access){handle, mode}, &visit->preceding, &status);
    if (status) {
        note_try(visit, handle, mode, status);
        unlock(visit);
        return status;
    }
    visit->handle = visit->hold->operands[0].handle;
    visit->is_to_piece = view_of(visit->handle) != NULL;
    return RIGEL_OK;
}

/* Takes the graph lock held. */
static rigel_status finish_visit(struct visit *visit, struct task *ready, struct handle *ended) {
    if (!visit->is_to_piece)
        entry_watch_buffers();
    entry_unlock_and_finish(ready, ended);
    rigel_status status = entry_report(visit->cause);
    cause_drop(visit->cause);
    return status;
}

static rigel_status acquire(struct visit *visit, rigel_handle handle, rigel_mode mode,
                            rigel_buffer *buffer) {
    bool waits = !visit->is_try;
    const char *instead = "use rigel_acquire_async";
    rigel_status status = prepare_visit(visit, handle, mode, instead);
    if (!status && !waits && visit->preceding) { /* a change of view may need no more than this */
        visit->regrouped_at = graph.last_serial;
        unlock(visit);
        status = prepare_visit(visit, handle, mode, instead);
    }
    if (status)
        return status;
    if (!waits && !(order_is_clear(visit->handle, mode) && data_is_settled(visit->hold->operands)))
        status = fail(RIGEL_EBUSY, "%s is in use", handle_label(visit->handle).chars);
    note_try(visit, handle, mode, status);
    if (status || (status = await_turn(visit))) {
        unlock(visit);
        return status;
    }
    await_data(visit);
    struct task *ready = NULL;
    if (visit->cause)
        ready = hold_end(visit->hold);
    else
        hold_grant(visit->hold);
    if (buffer && !visit->cause)
        *buffer = visit->handle->host;
    return finish_visit(visit, ready, NULL);
}

rigel_status rigel_acquire_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                              const char *file, int line) {
    ENTER_CALL;
    struct visit visit = {.waiter = {.call = "rigel_acquire", .site = {file, line}}};
    return entry_return(acquire(&visit, handle, mode, buffer), visit.waiter.call, file, line);
}

rigel_status rigel_try_acquire_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                                  const char *file, int line) {
    ENTER_CALL;
    struct visit visit = {.waiter = {.call = "rigel_try_acquire", .site = {file, line}},
                          .is_try = true};
    return entry_return(acquire(&visit, handle, mode, buffer), visit.waiter.call, file, line);
}

static rigel_status unregister(struct visit *visit, rigel_handle handle) {
    rigel_status status = prepare_visit(visit, handle, RIGEL_WRITE, "use rigel_unregister_async");
    if (status)
        return status;
    if ((status = await_turn(visit))) {
        unlock(visit);
        return status;
    }
    bool is_seized = await_data(visit) == CLAIM_NEVER;
    struct phrase label = is_seized ? handle_label(visit->handle) : (struct phrase){""};
    if (is_seized) {
        visit->handle->order.closing = false;
        visit->handle->order.contents = visit->contents_before;
    }
    status = finish_visit(visit, hold_end(visit->hold), is_seized ? NULL : visit->handle);
    return is_seized ? fail(status, "%s stays registered: %s", label.chars, status_message())
                     : status;
}

rigel_status rigel_unregister_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    struct visit visit = {.waiter = {.call = "rigel_unregister", .site = {file, line}},
                          .is_last = true};
    return entry_return(unregister(&visit, handle), visit.waiter.call, file, line);
}
