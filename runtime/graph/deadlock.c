/* A node waits for all its predecessors, so one path from a hold to a wait is proof that the wait
 * outlasts the hold. Only such proofs are reported: a correct program is never failed. */
#include "graph/deadlock.h"

#include "base/thread.h"
#include "graph/frame.h"
#include "graph/hold.h"
#include "graph/implicit.h"

enum {
    STEPS_SHOWN = 4 /* at each end of a long run of tasks */
};

struct list waiters = LIST_INIT(waiters);
_Atomic size_t waiter_count;

static struct waiter *waiter_at(struct list *item) {
    return CONTAINER_OF(item, struct waiter, link);
}

void waiter_enter(struct waiter *waiter) {
    assert_held(&graph.lock);
    waiter->thread = thread_id();
    waiter->holds = this_thread.holds;
    if (this_thread.call_name)
        waiter->call = this_thread.call_name;
    list_insert_before(&waiters, &waiter->link);
    owner_add(&waiter_count, 1);
    graph.changes++;
}

void waiter_leave(struct waiter *waiter) {
    assert_held(&graph.lock);
    list_remove(&waiter->link);
    owner_add(&waiter_count, (size_t)-1);
    graph.changes++;
}

static const struct waiter *waiter_of(pid_t thread) {
    LIST_EACH (item, &waiters)
        if (waiter_at(item)->thread == thread)
            return waiter_at(item);
    return NULL;
}

static bool is_granted(const struct task *node) {
    return task_phase(node) == PHASE_GRANTED;
}

static bool is_open_event(const struct task *node) {
    return node->kind == TASK_EVENT && !list_is_empty(&node->extra.open);
}

static bool waits_on_own_node(const struct waiter *waiter) {
    return waiter->kind == WAIT_NODE && slot_if_live(waiter->node, waiter->serial) &&
           waiter->node->kind == TASK_HOLD;
}

bool waiter_selects(const struct waiter *waiter, const struct task *node) {
    uint64_t serial = load_relaxed(&node->serial);
    return task_is_work(node) && serial > waiter->after &&
           (!waiter->before || serial < waiter->before) &&
           (!waiter->selects || waiter->selects(node, waiter));
}

static bool waits_for(const struct waiter *waiter, const struct task *node) {
    switch (waiter->kind) {
    case WAIT_NODE: return node == waiter->node && load_relaxed(&node->serial) == waiter->serial;
    case WAIT_ALL: return task_is_in_flight(node);
    case WAIT_SOME: return waiter_selects(waiter, node);
    case WAIT_SCOPE: return node->special && node->extra.scope == waiter->scope;
    case WAIT_SHUTDOWN: return task_is_in_flight(node) || is_granted(node);
    case WAIT_WINDOW: break; /* a full window grows rather than deadlock */
    }
    return false;
}

/* ---- Messages -------------------------------------------------------------------------------- */

struct phrase waiter_label(const struct waiter *waiter) {
    if (waiter->kind == WAIT_SCOPE)
        return phrase_of("%s(%.80s) at %s", waiter->call, waiter->scope->label.chars,
                         site_of(waiter->site).chars);
    const struct handle *handle =
        waits_on_own_node(waiter) ? waiter->node->operands[0].handle : waiter->wanted;
    return phrase_of("%s(%.80s) at %s", waiter->call, handle ? handle_label(handle).chars : "",
                     site_of(waiter->site).chars);
}

static size_t tasks_in_a_row(const struct task *node) {
    size_t count = 0;
    for (; node && !is_granted(node); node = node->blocker)
        count++;
    return count;
}

/* Describes the nodes along `blocker`, up to the next granted hold or the chain's end, and returns
 * where it stopped. */
static const struct task *describe_run(struct text *text, const struct task *node,
                                       bool name_handle) {
    size_t count = tasks_in_a_row(node);
    for (size_t step = 0; !is_granted(node); step++, node = node->blocker) {
        bool shown =
            step < STEPS_SHOWN || step + STEPS_SHOWN >= count || count <= 2 * STEPS_SHOWN + 1;
        if (shown)
            text_add(text, "%s", task_label(node).chars);
        else if (step == STEPS_SHOWN)
            text_add(text, "%zu more tasks in a chain", count - 2 * (size_t)STEPS_SHOWN);
        if (!node->blocker)
            return node;
        if (shown || step == STEPS_SHOWN)
            text_add(text, ",\n  which waits for %s",
                     frame_parent_task(node->blocker) == node ? "its child " : "");
        name_handle = true;
    }
    text_add(text, "%s", hold_label(node, name_handle).chars);
    return node;
}

/* Describes the chain from the waiter, through `node` and any other threads, to where the search
 * began. Returns that starting point. */
static const struct task *describe_chain(struct text *text, const struct waiter *waiter,
                                         const struct task *node) {
    text_add(text, "%s waits for ", waiter_label(waiter).chars);
    for (;;) {
        bool own = waits_on_own_node(waiter);
        node = describe_run(text, own ? node->blocker : node, !own);
        if (!node->blocker)
            return node;
        waiter = waiter_of(node->extra.hold.owner);
        node = node->blocker;
        text_add(text, ";\n  that thread is in %s, which waits for ", waiter_label(waiter).chars);
    }
}

static rigel_status report(const struct waiter *waiter, const struct task *node) {
    struct text text = {0};
    const struct task *root = describe_chain(&text, waiter, node);
    const char *cure = "; release it first";
    if (root->kind == TASK_EVENT)
        cure = "; no thread is left to signal it";
    else if (root->extra.hold.orphaned)
        cure = "; that thread exited without releasing it";
    else if (!root->extra.hold.owner)
        cure = "; no thread is left to release it";
    return fail(RIGEL_EDEADLOCK, "deadlock: %s%s", text.chars, cure);
}

/* ---- Searches -------------------------------------------------------------------------------- */

/* Adds one thread's holds to the search, given the first of its list. */
static void add_holds_of(struct search *search, struct task *first, struct task *blocker) {
    for (struct task *hold = first; hold; hold = hold->extra.hold.links[ON_THREAD].next)
        search_add(search, hold, blocker);
}

static void add_orphaned_holds(struct search *search) {
    LIST_EACH (item, &graph.open) {
        struct task *node = CONTAINER_OF(item, struct task, extra.open);
        if (is_granted(node) && node->extra.hold.orphaned)
            search_add(search, node, NULL);
    }
}

/* Which granted holds a search starts from, besides the open events. */
enum roots {
    ALL_HOLDS,
    ALL_BUT_EXTERNAL,
    OWNERLESS_HOLDS /* those that any thread may end, which excludes external holds */
};

static bool is_root(const struct task *hold, enum roots roots) {
    return roots == ALL_HOLDS ||
           (!hold_is_external(hold) && (roots == ALL_BUT_EXTERNAL || !hold->extra.hold.owner));
}

static void add_roots(struct search *search, enum roots roots) {
    LIST_EACH (item, &graph.open) {
        struct task *node = CONTAINER_OF(item, struct task, extra.open);
        if (is_open_event(node) || (is_granted(node) && is_root(node, roots)))
            search_add(search, node, NULL);
    }
}

/* A thread that waits for `node` cannot release its holds before that either. */
static void pass_through_threads(struct search *search, const struct waiter *self,
                                 struct task *node) {
    LIST_EACH (item, &waiters) {
        struct waiter *other = waiter_at(item);
        if (other != self && !other->deadline && other->passed_by != search->mark &&
            waits_for(other, node)) {
            other->passed_by = search->mark;
            add_holds_of(search, other->holds, node);
        }
    }
}

/* Runs the search until it meets a node that the waiter waits for; NULL if there is none. */
static struct task *reach(struct search *search, const struct waiter *waiter,
                          bool through_threads) {
    for (struct task *node; (node = search_next(search));) {
        if (waits_for(waiter, node))
            return node;
        if (through_threads)
            pass_through_threads(search, waiter, node);
    }
    return NULL;
}

rigel_status deadlock_find_cycle(struct waiter *waiter) {
    assert_held(&graph.lock);
    uint64_t state = graph.changes + graph.last_serial;
    if (waiter->searched_at == state)
        return RIGEL_OK;
    waiter->searched_at = state;

    struct task *node = NULL;
    if (this_thread.holds) {
        struct search search = search_begin();
        add_holds_of(&search, waiter->holds, NULL);
        node = reach(&search, waiter, true);
    }
    /* This search does not pass through threads: the thread that waits directly for the orphaned
     * hold gets the error, and may then release its own holds. */
    if (!node && hold_counts.orphaned) {
        struct search search = search_begin();
        add_orphaned_holds(&search);
        node = reach(&search, waiter, false);
    }
    return node ? report(waiter, node) : RIGEL_OK;
}

struct obstacle_search {
    struct search search;
    const struct task *obstacle;
};

static bool has_marked_user(const struct handle *handle, unsigned mode, void *context) {
    struct obstacle_search *found = context;
    found->obstacle = search_find_on_handle(&found->search, handle, mode & RIGEL_WRITE);
    return found->obstacle != NULL;
}

rigel_status deadlock_find_before_access(struct waiter waiter, const struct handle *handle,
                                         unsigned mode) {
    waiter.kind = WAIT_NODE;
    waiter.wanted = handle;
    if (this_thread.call_name)
        waiter.call = this_thread.call_name;
    struct obstacle_search found = {.search = search_begin()};
    add_holds_of(&found.search, this_thread.holds, NULL);
    reach(&found.search, &waiter, true);
    return implicit_meets_obstacle(handle, mode, has_marked_user, &found)
               ? report(&waiter, found.obstacle)
               : RIGEL_OK;
}

static bool is_waiting(pid_t thread) {
    return waiter_of(thread) != NULL;
}

/* Whether some blocked thread may yet wake, and so end a hold or an event. The search must have
 * started from every root, and marked all the work there is. */
static bool some_waiter_can_go_on(const struct search *search, const struct waiter *self) {
    LIST_EACH (item, &waiters) {
        const struct waiter *waiter = waiter_at(item);
        if (waiter->kind == WAIT_WINDOW || (waiter->kind == WAIT_ALL && search->work == 0) ||
            ((waiter->kind == WAIT_SOME || waiter->deadline) && waiter != self) ||
            (waiter->kind == WAIT_SCOPE && atomic_load(&waiter->scope->pending) == 0))
            return true;
        if (waiter->kind == WAIT_NODE &&
            !(search_has(search, waiter->node) && waits_for(waiter, waiter->node)))
            return true;
    }
    return false;
}

/* Whether the node can do nothing until another has ended. A parent whose body runs may yet act. */
static bool stands_still(const struct task *node) {
    const struct frame *frame = load_acquire(&node->frame);
    if (frame)
        return task_phase(node) == PHASE_JOINING || atomic_load(&frame->is_asleep);
    return !task_is_work(node) || task_is(node, IN(WAITING) | IN(DEFERRED));
}

/* A parent is marked if one of its children is, and that says nothing of the others. */
static bool some_relative_can_go_on(const struct search *search) {
    EACH_NODE (node)
        if ((node->is_child || load_acquire(&node->frame)) &&
            !(search_has(search, node) && stands_still(node)))
            return true;
    return false;
}

rigel_status deadlock_find_ownerless(const struct waiter *waiter) {
    assert_held(&graph.lock);
    struct search search = search_begin();
    add_roots(&search, OWNERLESS_HOLDS);
    const struct task *node = reach(&search, waiter, false);
    if (!node)
        return RIGEL_OK;
    add_roots(&search, ALL_HOLDS);
    search_finish(&search);
    /* It is a deadlock only if nothing can still act: no unblocked work, no body that timed out, no
     * waiter that may wake, and no other thread of the program. */
    if (graph_in_flight() != search.work || atomic_load(&graph.zombies) ||
        some_relative_can_go_on(&search) || some_waiter_can_go_on(&search, waiter) ||
        thread_others_exist(is_waiting))
        return RIGEL_OK;
    return report(waiter, node);
}

/* Such a cycle needs a child on data that others use too. Each parent that could be in one takes a
 * search, so this looks only once nothing moves any more. */
rigel_status deadlock_find_among_children(const struct waiter *waiter) {
    assert_held(&graph.lock);
    if (!graph.has_outside_edges)
        return RIGEL_OK;
    EACH_NODE (node)
        if (!stands_still(node))
            return RIGEL_OK;
    EACH_NODE (parent) {
        const struct frame *frame = load_acquire(&parent->frame);
        if (!frame || !frame->has_outside_edges)
            continue;
        struct search search = search_begin();
        search_add(&search, parent, NULL);
        const struct task *child = NULL, *awaited = NULL;
        for (const struct task *node; (node = search_next(&search));) {
            child = !child && frame_parent_task(node) == parent ? node : child;
            awaited = !awaited && waits_for(waiter, node) ? node : awaited;
        }
        if (!child || !awaited)
            continue;
        struct text text = text_of("%s waits behind %s,\n  which waits for its child ",
                                   waiter_label(waiter).chars, task_label(parent).chars);
        describe_run(&text, child, true);
        return fail(RIGEL_EDEADLOCK, "deadlock: %s", text.chars);
    }
    return RIGEL_OK;
}

/* Siblings cannot follow the parent, and whoever promises to signal an open event is checked then.
 */
rigel_status deadlock_find_parent_wait(const struct task *child) {
    bool may_follow = false;
    for (size_t i = 0; i < child->extra.after_count; i++) {
        const struct task *node = child->extra.after[i].node;
        may_follow |= node && task_parent(node) != child->parent && !is_open_event(node);
    }
    if (!may_follow || !child->parent)
        return RIGEL_OK;
    struct search search = search_begin();
    search_add(&search, child->parent->task, NULL);
    search_finish(&search);
    const struct task *node = search_find_predecessor(&search, child);
    if (!node)
        return RIGEL_OK;
    struct text text = {0};
    describe_run(&text, node, true);
    return fail(RIGEL_EDEADLOCK, "deadlock: %s would wait for %s,\n  which is its parent",
                task_label(child).chars, text.chars);
}

/* A task that follows nothing but other open events cannot close a cycle. This spares a graph that
 * is declared from its end backward a search at every task. */
static bool may_close_cycle(const struct task *task, const struct task *event) {
    for (size_t i = 0; i < task->extra.after_count; i++) {
        const struct task *node = task->extra.after[i].node;
        if (node && (node == event || !is_open_event(node)))
            return true;
    }
    return task->operand_count > 0;
}

rigel_status deadlock_find_self_wait(const struct task *task, struct task *event) {
    if (!may_close_cycle(task, event))
        return RIGEL_OK;
    struct search search = search_begin();
    search_add(&search, event, NULL);
    search_finish(&search);
    const struct task *node = search_find_predecessor(&search, task);
    if (!node)
        return RIGEL_OK;
    struct text text = {0};
    describe_run(&text, node, true);
    return fail(RIGEL_EDEADLOCK, "deadlock: %s would wait for %s,\n  which the same task signals",
                task_label(task).chars, text.chars);
}

rigel_status deadlock_find_endless_task(struct task *task, const struct task *node) {
    struct search search = search_begin();
    search_add(&search, task, NULL);
    search_finish(&search);
    if (!search_has(&search, node))
        return RIGEL_OK;
    struct text text = {0};
    describe_run(&text, node, true);
    return fail(RIGEL_EDEADLOCK, "deadlock: the end of %s would wait for %s",
                task_label(task).chars, text.chars);
}

struct search deadlock_mark_blocked(const struct waiter *waiter) {
    struct search search = search_begin();
    add_roots(&search, OWNERLESS_HOLDS);
    add_holds_of(&search, waiter->holds, NULL);
    add_orphaned_holds(&search);
    search_finish(&search);
    return search;
}

size_t deadlock_blocked_work(bool counts_external) {
    struct search search = search_begin();
    add_roots(&search, counts_external ? ALL_HOLDS : ALL_BUT_EXTERNAL);
    search_finish(&search);
    return search.work;
}

bool deadlock_describe_wait(const struct waiter *waiter, struct text *text) {
    struct search search = search_begin();
    add_roots(&search, ALL_HOLDS);
    const struct task *node = reach(&search, waiter, false);
    if (node)
        describe_chain(text, waiter, node);
    return node != NULL;
}

bool deadlock_describe_access(const struct waiter *waiter, unsigned mode, struct text *text) {
    struct obstacle_search found = {.search = search_begin()};
    add_roots(&found.search, ALL_HOLDS);
    search_finish(&found.search);
    bool is_blocked = implicit_meets_obstacle(waiter->wanted, mode, has_marked_user, &found);
    if (is_blocked)
        describe_chain(text, waiter, found.obstacle);
    return is_blocked;
}

void deadlock_list_waiters(const struct search *search, struct text *text) {
    LIST_EACH (item, &waiters) {
        const struct waiter *waiter = waiter_at(item);
        if (waiter->kind != WAIT_NODE ||
            (search_has(search, waiter->node) && waits_for(waiter, waiter->node)))
            text_add(text, "\n  thread %d waits in %s%s", waiter->thread,
                     waiter_label(waiter).chars,
                     waiter->kind == WAIT_WINDOW ? ", as the submission window is full" : "");
    }
}
