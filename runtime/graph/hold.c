#include "graph/hold.h"

#include "base/thread.h"
#include "graph/order.h"
#include "graph/slices.h"

struct hold_counts hold_counts;

static pthread_key_t exit_key;
static bool has_exit_key;

static struct task *hold_at(struct list *item) {
    return CONTAINER_OF(item, struct task, extra.open);
}

static void orphan_own_holds(void *unused) {
    (void)unused;
    if (this_thread.holds == 0)
        return;
    lock_take(&graph.lock);
    LIST_EACH(item, &graph.open) {
        struct hold *hold = &hold_at(item)->extra.hold;
        if (hold->owner == thread_id() && !hold->orphaned) {
            hold->orphaned = true;
            hold_counts.orphaned++;
        }
    }
    this_thread.holds = 0;
    graph.changes++;
    lock_drop(&graph.lock);
    bell_ring(&graph.bell);
}

static bool is_mine(const struct hold *hold) {
    return hold->owner == thread_id() && !hold->orphaned;
}

bool hold_insert(struct task *hold) {
    struct handle *handle = hold->operands[0].handle;
    struct task_extra *extra = task_extra(hold);
    extra->hold.owner = extra->hold.callback ? 0 : thread_id();

    store_relaxed(&handle->streak, 0);
    if (hold_is_loan(hold)) /* a window can be full of them, and searches walk this list */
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
    hold->extra.hold.granted = true;
    hold->extra.hold.next_on_handle = handle->holds;
    handle->holds = hold;
    if (hold_is_loan(hold))
        list_insert_before(&graph.open, &hold->extra.open);
    slice_begin_hold(hold);
    graph.changes++;
    if (!hold->extra.hold.owner)
        return;
    this_thread.holds++;
    /* Without a key an exit goes unseen, and the stall report names the hold instead. */
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, orphan_own_holds) == 0;
    if (has_exit_key)
        pthread_setspecific(exit_key, &this_thread);
}

struct task *hold_find(struct handle *handle, bool own_only) {
    assert_held(&graph.lock);
    struct task *ownerless = NULL, *foreign = NULL;
    for (struct task *node = handle->holds; node; node = node->extra.hold.next_on_handle) {
        const struct hold *hold = &node->extra.hold;
        if (hold_is_loan(node))
            continue;
        if (is_mine(hold) || (!own_only && !hold->owner && this_thread.holds == 0))
            return node;
        if (own_only || (hold->owner && !hold->orphaned))
            foreign = node;
        else if (!ownerless || ownerless->extra.hold.orphaned)
            ownerless = node;
    }
    if (!ownerless && foreign)
        fail(RIGEL_EINVAL, "this thread has no hold on %s; there is %s%s",
             handle_label(handle).chars, hold_label(foreign, false).chars,
             own_only ? "" : ", which that thread must release or detach");
    else if (!ownerless)
        fail(RIGEL_EINVAL, "%s is not held: it was released already, or never acquired",
             handle_label(handle).chars);
    return ownerless;
}

struct task *hold_find_loan(struct handle *handle) {
    assert_held(&graph.lock);
    for (struct task *node = handle->holds; node; node = node->extra.hold.next_on_handle)
        if (hold_is_loan(node))
            return node;
    fail(RIGEL_EINVAL, "%s is not lent", handle_label(handle).chars);
    return NULL;
}

void hold_detach(struct task *hold) {
    assert_held(&graph.lock);
    hold->extra.hold.owner = 0;
    this_thread.holds--;
    graph.changes++;
}

static void unlist(struct task *node) {
    assert_held(&graph.lock);
    const struct hold *hold = &node->extra.hold;
    struct task **link = &node->operands[0].handle->holds;
    while (hold->granted && *link != node)
        link = &(*link)->extra.hold.next_on_handle;
    if (hold->granted)
        *link = hold->next_on_handle;
    list_remove(&node->extra.open);
    this_thread.holds -= hold->granted && is_mine(hold);
    hold_counts.orphaned -= hold->orphaned;
    hold_counts.loans_ended += hold_is_loan(node);
    hold_counts.all--;
    graph.changes++;
}

void hold_free(struct task *hold) {
    /* A callback's worker uses the slot too. */
    if (hold->extra.hold.callback && !slot_let_go(hold))
        return;
    slot_free(hold);
    atomic_fetch_sub(&graph.other_slots, 1);
}

struct task *hold_end(struct task *hold) {
    slice_end_hold(hold);
    unlist(hold);
    struct task *ready = order_release(hold);
    hold_free(hold);
    return ready;
}

void hold_withdraw(struct task *hold, const struct ordering *before) {
    unlist(hold);
    hold->extra.hold.withdrawn = true;
    if (order_withdraw(hold, before))
        hold_free(hold);
    else if (!before->has_contents) /* later readers were let in on the strength of its write */
        hold->extra.cause = cause_new(RIGEL_EINVAL, "%s failed, so the data has no contents",
                                      task_label(hold).chars);
}

struct phrase hold_label(const struct task *node, bool name_handle) {
    const struct hold *hold = &node->extra.hold;
    struct phrase what =
        phrase_of("%s hold%s%.60s", mode_name(node->operands[0].mode), name_handle ? " on " : "",
                  name_handle ? handle_label(node->operands[0].handle).chars : "");
    struct phrase site = site_of(task_site(node));
    if (hold_is_loan(node))
        return phrase_of("a %s for a message, from %s", what.chars, site.chars);
    if (!hold->owner)
        return phrase_of("a detached %s taken at %s", what.chars, site.chars);
    if (is_mine(hold))
        return phrase_of("a %s that this thread took at %s", what.chars, site.chars);
    return phrase_of("a %s that thread %d took at %s", what.chars, hold->owner, site.chars);
}
