#include "engine/starvation.h"

#include "base/settings.h"
#include "data/host_limit.h"
#include "data/spilling.h"
#include "graph/deadlock.h"
#include "graph/hold.h"
#include "sched/cpu_queues.h"

#include <malloc.h>

#define PATIENCE (10 * SECOND) /* without a stall time */

/* Whether room will come. The values ascend, so that the best of several is their maximum. */
enum prospect {
    NONE,
    UP_TO_THE_PROGRAM,
    SURE
};

static struct task *node_of(const struct host_claim *claim) {
    return CONTAINER_OF(claim->parked, struct task, parked);
}

/* The usual case, which needs no graph lock: a claim is on its way, or a copy has pins, or a task
 * does that has no children to wait for. */
static bool is_on_the_move(void) {
    if (!list_is_empty(&host_claims.loading) || !list_is_empty(&host_claims.answered))
        return true;
    LIST_EACH (item, &host_claims.served) {
        const struct host_claim *claim = host_claim_at(item);
        if (claim->transfer || (task_is(node_of(claim), IN(FETCHING) | IN(RUNNING)) &&
                                !load_relaxed(&node_of(claim)->frame)))
            return true;
    }
    return false;
}

static bool is_starving(void) {
    return spilling_is_stuck() && !is_on_the_move();
}

/* Marks what cannot end before a waiting claim has its room, parents included. */
static struct search mark_starved(void) {
    struct search search = search_begin();
    for (size_t i = 0; i < host_claims.count; i++)
        search_add(&search, node_of(host_claims.heap[i]), NULL);
    search_finish(&search);
    return search;
}

static bool is_starved_too(pid_t thread, const struct search *starved) {
    LIST_EACH (item, &waiters) {
        const struct waiter *waiter = CONTAINER_OF(item, struct waiter, link);
        if (waiter->thread != thread || waiter->deadline)
            continue;
        if (waiter->kind == WAIT_NODE)
            return slot_if_live(waiter->node, waiter->serial) && search_has(starved, waiter->node);
        return waiter->kind == WAIT_ALL || waiter->kind == WAIT_SHUTDOWN;
    }
    return false;
}

/* Whether the node will get further by itself. A body that waits for its children is no worker's
 * running task, and on a simulated device it stops all that is behind it on its stream. */
static bool is_at_work(const struct task *node) {
    if (task_is(node, IN(ISSUED)))
        return settings.sim_count == 0;
    if (!task_is(node, IN(RUNNING)))
        return false;
    bool is_computing = !load_relaxed(&node->frame);
    for (int i = 0; !is_computing && i < cpus.thread_count; i++)
        is_computing = load_relaxed(&cpu_queues.workers[i].running) == node;
    return is_computing;
}

/* Of a node that has pins. A parent's children may be held up by a waiting claim in ways that the
 * search does not see, such as a copy, so it is sure to end only while something is at work. */
static enum prospect prospect_of(const struct task *node, const struct search *starved,
                                 bool is_any_at_work) {
    if (task_is(node, IN(GRANTED)))
        return is_starved_too(node->extra.hold.owner, starved) ? NONE : UP_TO_THE_PROGRAM;
    if (search_has(starved, node))
        return NONE;
    return (load_relaxed(&node->frame) && !is_any_at_work) ||
                   task_is(node, IN(DEFERRED) | IN(TIMED_OUT) | IN(ZOMBIE))
               ? UP_TO_THE_PROGRAM
               : SURE;
}

/* Also says who has the pins, unless room is sure to come. */
static enum prospect prospect_of_pins(const struct search *starved, bool is_any_at_work,
                                      struct text *keepers) {
    enum prospect best = NONE;
    size_t count = 0;
    LIST_EACH (item, &host_claims.served) {
        const struct task *node = node_of(host_claim_at(item));
        enum prospect own = prospect_of(node, starved, is_any_at_work);
        if ((best = MAX(best, own)) == SURE)
            return SURE;
        if (count++ == 0)
            text_add(keepers, ", some of it by %s",
                     (node->kind == TASK_HOLD ? hold_label(node, true) : task_label(node)).chars);
    }
    if (count > 1)
        text_add(keepers, " and %zu more", count - 1);
    return best;
}

/* The cgroup's word is final only once no task is at work, and about to touch new memory. */
static enum prospect find_prospect(struct text *keepers) {
    struct search starved = mark_starved();
    bool has_unregister = false, is_any_at_work = false, may_touch_more = false;
    EACH_NODE (node) {
        if (search_has(&starved, node))
            continue;
        has_unregister |= node->kind == TASK_UNREGISTER;
        is_any_at_work |= is_at_work(node);
        may_touch_more |= task_is(node, IN(FETCHING) | IN(RUNNING));
    }
    enum prospect best = prospect_of_pins(&starved, is_any_at_work, keepers);
    if (best == SURE || (has_unregister && is_any_at_work))
        return SURE;
    if (!may_touch_more)
        host_limit_look_afresh();
    return has_unregister || (may_touch_more && host_limit_follows_cgroup()) ? UP_TO_THE_PROGRAM
                                                                             : best;
}

/* Says whether the claims wait in vain. With `refuses`, it then fails them. */
static bool judge(struct starvation *starvation, bool refuses) {
    struct text keepers = {0};
    nanos now = clock_now(), patience = settings.stall_time ? settings.stall_time : PATIENCE;
    graph_lock();
    lock_take(&data_lock);
    uint64_t changes = load_relaxed(&memory_of(NULL)->changes);
    enum prospect prospect = is_starving() ? find_prospect(&keepers) : SURE;
    if (prospect != SURE && host_claims_serve_any())
        prospect = SURE;
    if (prospect == SURE || changes != starvation->changes || !starvation->since)
        starvation->since = prospect == SURE ? 0 : now;
    starvation->changes = changes;
    bool is_in_vain = prospect == NONE || (prospect != SURE && now - starvation->since > patience);
    if (is_in_vain && refuses)
        spilling_refuse(keepers.chars);
    lock_drop(&data_lock);
    graph_unlock();
    /* The search visits every pending node, and must leave the lock to others most of the time. */
    starvation->next_look_at = now + 8 * (clock_now() - now);
    return is_in_vain;
}

void starvation_check(struct starvation *starvation) {
    lock_take(&data_lock);
    bool may_be_stuck = clock_now() >= starvation->next_look_at && is_starving();
    lock_drop(&data_lock);
    if (!may_be_stuck || !judge(starvation, !host_limit_follows_cgroup()) ||
        !host_limit_follows_cgroup())
        return;
    malloc_trim(0); /* the cgroup also counts what has been freed and not given back */
    judge(starvation, true);
}
