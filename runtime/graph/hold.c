#include "graph/hold.h"

#include "base/thread.h"
#include "graph/order.h"

struct hold_counts hold_counts;

static struct task *next_in(const struct task *hold, enum hold_list list) {
    return hold->extra.hold.links[list].next;
}

static void link_first(struct task **first, struct task *hold, enum hold_list list) {
    hold->extra.hold.links[list] = (struct hold_link){*first, first};
    if (*first)
        (*first)->extra.hold.links[list].from = &hold->extra.hold.links[list].next;
    *first = hold;
}

static void unlink_from(struct task *hold, enum hold_list list) {
    struct hold_link link = hold->extra.hold.links[list];
    if (link.from)
        *link.from = link.next;
    if (link.next)
        link.next->extra.hold.links[list].from = link.from;
    hold->extra.hold.links[list] = (struct hold_link){0};
}

/* Runs when a thread exits, so that a wait for its holds is reported as a deadlock. */
static void orphan_own_holds(void *unused) {
    (void)unused;
    if (!this_thread.holds)
        return;
    graph_lock();
    for (struct task *hold; (hold = this_thread.holds);) {
        unlink_from(hold, ON_THREAD);
        hold->extra.hold.orphaned = true;
        hold_counts.orphaned++;
    }
    graph.changes++;
    graph_unlock();
    event_count_notify(&graph.wakeup);
}

static bool is_mine(const struct hold *hold) {
    return hold->owner == thread_id() && !hold->orphaned;
}

bool hold_insert(struct task *hold) {
    assert_held(&graph.lock);
    struct handle *handle = hold->operands[0].handle;
    struct task_extra *extra = task_extra(hold);
    extra->hold.owner = extra->hold.callback ? 0 : thread_id();

    store_relaxed(&handle->recent_uses, 0);
    if (devices.count && (hold->operands[0].mode & RIGEL_READ))
        store_relaxed(&handle->awaited_writer, (uint32_t)handle->order.writer_serial);
    /* Every search walks `graph.open`, and the window can be full of external holds. So those join
     * it only when they are granted. */
    if (hold_is_external(hold))
        list_init(&extra->open);
    else
        list_insert_before(&graph.open, &extra->open);
    atomic_fetch_add(&graph.other_slots, 1);
    hold_counts.all++;
    graph.changes++;
    return order_insert(hold);
}

void hold_grant(struct task *hold) {
    assert_held(&graph.lock);
    struct handle *handle = hold->operands[0].handle;
    task_mark_granted(hold);
    link_first(&handle->holds, hold, ON_HANDLE);
    if (hold_is_external(hold))
        list_insert_before(&graph.open, &hold->extra.open);
    graph.changes++;
    if (!hold->extra.hold.owner)
        return;
    static struct exit_hook exit_hook = {.run = orphan_own_holds};
    /* A thread whose exit would go unseen cannot keep a list, so its hold is detached. */
    if (thread_call_at_exit(&exit_hook))
        link_first(&this_thread.holds, hold, ON_THREAD);
    else
        hold->extra.hold.owner = 0;
}

/* This thread's hold on the handle, which is on the lists of both. Either list may be long, so the
 * two are walked in step until one ends. */
struct task *hold_find_own(const struct handle *handle) {
    for (struct task *own = this_thread.holds, *any = handle->holds; own && any;
         own = next_in(own, ON_THREAD), any = next_in(any, ON_HANDLE)) {
        if (own->operands->handle == handle)
            return own;
        if (is_mine(&any->extra.hold))
            return any;
    }
    return NULL;
}

struct task *hold_find(struct handle *handle, bool own_only) {
    assert_held(&graph.lock);
    struct task *found = hold_find_own(handle), *orphan = NULL, *foreign = NULL;
    for (struct task *node = handle->holds; !found && node; node = next_in(node, ON_HANDLE)) {
        const struct hold *hold = &node->extra.hold;
        if (hold_is_external(node))
            continue;
        if (own_only || (hold->owner && !hold->orphaned))
            foreign = node;
        else if (hold->orphaned)
            orphan = node;
        else
            found = node;
    }
    if (found || orphan)
        return found ? found : orphan;
    if (foreign)
        fail(RIGEL_EINVAL, "this thread has no hold on %s; there is %s%s",
             handle_label(handle).chars, hold_label(foreign, false).chars,
             own_only ? "" : ", which that thread must release or detach");
    else
        fail(RIGEL_EINVAL, "%s is not held: it was released already, or never acquired",
             handle_label(handle).chars);
    return NULL;
}

struct task *hold_find_external(struct handle *handle) {
    assert_held(&graph.lock);
    for (struct task *node = handle->holds; node; node = next_in(node, ON_HANDLE))
        if (hold_is_external(node))
            return node;
    fail(RIGEL_EINVAL, "%s is not lent", handle_label(handle).chars);
    return NULL;
}

void hold_detach(struct task *hold) {
    assert_held(&graph.lock);
    hold->extra.hold.owner = 0;
    unlink_from(hold, ON_THREAD);
    graph.changes++;
}

static void unlist(struct task *node) {
    assert_held(&graph.lock);
    const struct hold *hold = &node->extra.hold;
    unlink_from(node, ON_HANDLE);
    unlink_from(node, ON_THREAD);
    list_remove(&node->extra.open);
    hold_counts.orphaned -= hold->orphaned;
    hold_counts.external_ended += hold_is_external(node);
    hold_counts.all--;
    graph.changes++;
}

void hold_free(struct task *hold) {
    /* The thread that runs the callback uses the slot too, and the last of the two frees it. */
    if (hold->extra.hold.callback && !slot_let_go(hold))
        return;
    slot_free(hold);
    atomic_fetch_sub(&graph.other_slots, 1);
}

struct task *hold_end(struct task *hold) {
    if (!hold->extra.hold.withdrawn)
        unlist(hold);
    task_mark_finished(hold);
    struct task *ready = order_release(hold);
    hold_free(hold);
    return ready;
}

/* Later readers count on the write of a hold that stays in the graph. */
static void poison_if_empty(struct task *hold, enum contents before) {
    if (before != CONTENTS_FULL && !hold->extra.cause)
        hold->extra.cause = cause_new(RIGEL_EINVAL, "%s failed, so the data has no contents",
                                      task_label(hold).chars);
}

/* This races with grant_dispatch for `go`. */
static bool give_up(struct task *hold) {
    if (!atomic_compare_exchange_strong(&hold->extra.hold.go, &(uint8_t){HOLD_SLEEPS},
                                        HOLD_ABANDONED))
        return false;
    unlist(hold);
    return hold->extra.hold.withdrawn = true;
}

void hold_withdraw(struct task *hold, const struct ordering *before) {
    give_up(hold);
    if (order_withdraw(hold, before))
        hold_free(hold);
    else
        poison_if_empty(hold, before->contents);
}

bool hold_abandon(struct task *hold, enum contents before) {
    if (!give_up(hold))
        return false;
    poison_if_empty(hold, before);
    return true;
}

struct phrase hold_label(const struct task *node, bool name_handle) {
    const struct hold *hold = &node->extra.hold;
    struct phrase what =
        phrase_of("%s hold%s%.60s", access_name(node->operands[0].mode), name_handle ? " on " : "",
                  name_handle ? handle_label(node->operands[0].handle).chars : "");
    struct phrase site = site_of(task_site(node));
    if (hold_is_external(node))
        return phrase_of("a %s for a message, from %s", what.chars, site.chars);
    if (!hold->owner)
        return phrase_of("a detached %s taken at %s", what.chars, site.chars);
    if (is_mine(hold))
        return phrase_of("a %s that this thread took at %s", what.chars, site.chars);
    return phrase_of("a %s that thread %d took at %s", what.chars, hold->owner, site.chars);
}
