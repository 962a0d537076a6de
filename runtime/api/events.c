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
    lock_drop(&graph.lock);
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

static rigel_status await(struct task *node, uint64_t serial, struct site site) {
    struct waiter waiter = {
        .kind = WAIT_NODE, .call = "rigel_wait", .site = site, .node = node, .serial = serial};
    waiter_enter(&waiter);
    rigel_status status = wait_until(&waiter, is_complete);
    waiter_leave(&waiter);
    return status;
}

static rigel_status outcome_of(rigel_event event, bool blocks, struct site site) {
    rigel_status status = entry_lock();
    if (status)
        return status;
    struct task *node = slot_of_event(event, &status);
    if (!blocks)
        wait_note_try((struct waiter){.kind = WAIT_NODE,
                                      .call = "rigel_try_wait",
                                      .site = site,
                                      .node = node,
                                      .serial = event.serial},
                      0, node != NULL);
    if (node)
        status =
            blocks ? await(node, event.serial, site) : fail(RIGEL_EBUSY, "the event is pending");
    if (!status && !this_thread.is_ours)
        entry_watch_buffers();
    struct cause *cause = status ? NULL : event_failure(event.serial);
    lock_drop(&graph.lock);
    if (cause)
        status = entry_report(cause);
    cause_drop(cause);
    return status;
}

rigel_status rigel_wait_at(rigel_event event, const char *file, int line) {
    ENTER_CALL;
    rigel_status status = entry_check_blocking("submit a task with the event in .after");
    return entry_return(status ? status : outcome_of(event, true, (struct site){file, line}),
                        "rigel_wait", file, line);
}

rigel_status rigel_try_wait_at(rigel_event event, const char *file, int line) {
    ENTER_CALL;
    return entry_return(outcome_of(event, false, (struct site){file, line}), "rigel_try_wait", file,
                        line);
}
