/* The public calls that make, signal and wait for events. They run on the calling thread, under the
 * graph lock. An event value names a slot and a serial, and is complete once the slot no longer
 * holds that serial. */
#include "api/entry.h"

#include "api/wait.h"
#include "graph/event.h"
#include "profile/slices.h"

enum {
    LONGEST_NAME = 128
};

static rigel_status create(rigel_event *event, const char *name, struct site site) {
    if (!event)
        return fail(RIGEL_EINVAL, "the place for the event is NULL");
    rigel_status status = entry_lock_for_node("rigel_event_create", site, false);
    if (status)
        return status;
    struct phrase kept = phrase_of("%.*s", LONGEST_NAME, name ? name : "");
    rigel_value value = {kept.chars, name ? strlen(kept.chars) + 1 : 0};
    struct task *node =
        task_prepare(&(struct request){.kind = TASK_EVENT, .site = site, .arg = value}, &status);
    if (node) {
        event_open(node);
        *event = event_of(node);
    }
    graph_unlock();
    return status;
}

rigel_status rigel_event_create_at(rigel_event *event, const char *name, const char *file,
                                   int line) {
    ENTER_CALL;
    return entry_return(create(event, name, (struct site){file, line}), "rigel_event_create", file,
                        line);
}

static rigel_status signal_event(rigel_event event, rigel_status outcome, const char *message,
                                 struct site site) {
    rigel_status status = entry_check_outcome(&outcome);
    if (status || (status = entry_lock()))
        return status;
    struct task *node = event_find_unsignalled(event), *ready = NULL;
    if (node) {
        struct cause *cause = NULL;
        if (outcome && message)
            cause = cause_new_expected(outcome, message);
        else if (outcome)
            cause =
                cause_new_expected(outcome, phrase_of("%.100s was failed at %s",
                                                      task_label(node).chars, site_of(site).chars)
                                                .chars);
        slice_pass(node, cause);
        event_claim(node);
        ready = event_complete(node, cause);
        cause_drop(cause);
    }
    entry_unlock_and_finish(ready, NULL);
    return node ? RIGEL_OK : RIGEL_EINVAL;
}

rigel_status rigel_event_signal_at(rigel_event event, rigel_status status, const char *file,
                                   int line) {
    ENTER_CALL;
    return entry_return(signal_event(event, status, NULL, (struct site){file, line}),
                        "rigel_event_signal", file, line);
}

rigel_status rigel_event_signal_with(rigel_event event, rigel_status status, const char *message) {
    ENTER_CALL;
    return entry_return(
        signal_event(event, status, message ? message : "no reason was given", (struct site){0}),
        "rigel_event_signal_with", NULL, 0);
}

static bool is_complete(const struct waiter *waiter) {
    return !slot_if_live(waiter->node, waiter->serial);
}

static rigel_status await(struct waiter *waiter) {
    waiter->may_give_up = true;
    waiter_enter(waiter);
    rigel_status status = wait_until(waiter, is_complete);
    waiter_leave(waiter);
    return status == RIGEL_EBUSY ? fail(status, "the event is still pending, and the time is up")
                                 : status;
}

static rigel_status outcome_of(rigel_event event, bool blocks, struct waiter *waiter) {
    rigel_status status = entry_lock();
    if (status)
        return status;
    waiter->kind = WAIT_NODE;
    waiter->node = slot_of_event(event, &status);
    waiter->serial = event.serial;
    if (!blocks)
        wait_note_try(*waiter, 0, waiter->node != NULL);
    if (waiter->node)
        status = blocks ? await(waiter) : fail(RIGEL_EBUSY, "the event is pending");
    if (!status && !this_thread.is_ours)
        entry_watch_buffers();
    struct cause *cause = status ? NULL : event_failure(event.serial);
    graph_unlock();
    if (cause)
        status = entry_report(cause);
    cause_drop(cause);
    return status;
}

static rigel_status wait_for(rigel_event event, double seconds, const char *call,
                             struct site site) {
    struct waiter waiter = {.call = call, .site = site};
    rigel_status status = entry_check_blocking("submit a task with the event in .after");
    if (!status && !(status = wait_set_limit(&waiter, seconds)))
        status = outcome_of(event, true, &waiter);
    return entry_return(status, call, site.file, site.line);
}

rigel_status rigel_wait_at(rigel_event event, const char *file, int line) {
    ENTER_CALL;
    return wait_for(event, RIGEL_NO_LIMIT, "rigel_wait", (struct site){file, line});
}

rigel_status rigel_wait_for_at(rigel_event event, double seconds, const char *file, int line) {
    ENTER_CALL;
    return wait_for(event, seconds, "rigel_wait_for", (struct site){file, line});
}

rigel_status rigel_try_wait_at(rigel_event event, const char *file, int line) {
    ENTER_CALL;
    struct waiter waiter = {.call = "rigel_try_wait", .site = {file, line}};
    return entry_return(outcome_of(event, false, &waiter), "rigel_try_wait", file, line);
}
