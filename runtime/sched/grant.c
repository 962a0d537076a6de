#include "sched/grant.h"

#include "base/user_code.h"
#include "graph/body.h"
#include "profile/slices.h"

struct task *grant_end(struct task *hold) {
    assert_held(&graph.lock);
    slice_end_hold(hold);
    task_leave_host(hold);
    return hold_end(hold);
}

bool grant_try(struct task *hold, struct grant *grant) {
    struct cause **cause = &hold->extra.cause;
    struct claim claim = task_claim(hold);
    task_mark_fetching(hold);
    if (data_claim_on_host(&claim, TO_USE) == CLAIM_PARKED)
        return false;
    /* A program that is told of a failure knows that it has not written. After an external hold
     * that fails, or a withdrawn one, later readers count on the write, and must find poison. */
    if (!*cause || hold_is_external(hold) || hold->extra.hold.withdrawn)
        data_record(hold->operands, 1, cause);
    graph_lock();
    if (*cause) {
        *grant = (struct grant){.hold = hold, .cause = cause_keep(*cause)};
        grant->ready = grant_end(hold);
    } else {
        *grant = (struct grant){.hold = hold, .buffer = hold->operands[0].handle->host};
        hold_grant(hold);
        slice_begin_hold(hold);
    }
    return true;
}

static void call_back(void *arg) {
    const struct grant *grant = arg;
    const struct task_extra *extra = &grant->hold->extra;
    if (grant->cause)
        status_show(cause_message(grant->cause));
    extra->hold.callback(extra->callback_arg, grant->cause ? cause_status(grant->cause) : RIGEL_OK,
                         grant->cause ? NULL : &grant->buffer);
}

/* An external hold's callback only passes a failure on, so it does not collect the cause. */
void grant_call_back(struct grant *grant) {
    const char *file = grant->hold->submitter->file;
    if (hold_is_external(grant->hold)) {
        user_code_notify((struct user_code){"the callback of a loan from", file}, call_back, grant);
    } else {
        if (grant->cause)
            cause_collect(grant->cause);
        body_call_back(grant->hold, call_back, grant);
    }
    cause_drop(grant->cause);
}

/* A callback that ends its hold makes the next one ready. Granting that at once would nest
 * callbacks without bound, so during a callback such holds are put on the list that this function
 * returns. */
static struct task *grant_external(struct task *hold) {
    struct grant grant;
    if (this_thread.later_external_holds) {
        task_push(this_thread.later_external_holds, hold);
        return NULL;
    }
    if (!grant_try(hold, &grant))
        return NULL;
    graph_unlock();
    this_thread.later_external_holds = &grant.ready;
    grant_call_back(&grant);
    this_thread.later_external_holds = NULL;
    hold_free(hold);
    graph_count_finished();
    return grant.ready;
}

/* Ends a hold whose call has failed, and which has only kept its place in the order. If later
 * readers count on its write, it has a cause, which becomes the handle's poison. */
static struct task *pass_withdrawn(struct task *hold) {
    struct grant grant = {0};
    if (!hold->extra.cause) {
        graph_lock();
        grant.ready = grant_end(hold);
    } else if (!grant_try(hold, &grant)) {
        return NULL;
    }
    graph_unlock();
    cause_drop(grant.cause);
    return grant.ready;
}

struct task *grant_dispatch(struct task *hold) {
    if (hold_is_external(hold))
        return grant_external(hold);
    /* A blocking acquire grants its own hold, so wake its thread: see api/acquire.c. */
    struct event_count *wakeup = graph_wakeup_for(hold); /* first: the owner may free the slot */
    if (atomic_compare_exchange_strong(&hold->extra.hold.go, &(uint8_t){HOLD_SLEEPS},
                                       HOLD_MAY_GO)) {
        event_count_notify(wakeup);
        return NULL;
    }
    graph_lock(); /* its owner may still be withdrawing it */
    graph_unlock();
    return pass_withdrawn(hold);
}
