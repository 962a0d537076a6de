#include "engine/claim.h"

#include "engine/issue.h"
#include "engine/loss.h"
#include "engine/tickets.h"
#include "graph/event.h"
#include "policy/lookahead.h"
#include "policy/placement.h"
#include "sched/dispatch.h"

#include <string.h>

static struct heap *better_of(struct heap *best, struct heap *other) {
    return other->top && (!best || task_outranks(other->top, best->top)) ? other : best;
}

/* Pops the best task that can move on. While the streams are full, that is an unclaimed one, so
 * that copies run ahead of need. Sets `*can_issue` if a stream has room. Engine's lock. */
static struct task *pop_next(struct engine *engine, bool *can_issue) {
    if (engine->starved &&
        (engine->starved != engine->ready->unclaimed.top ||
         engine->memory_changes != load_acquire(&memory_of(engine->device)->changes)))
        engine->starved = NULL;
    struct heap *best = engine->starved ? NULL : better_of(NULL, &engine->ready->unclaimed);
    *can_issue = false;
    for (struct stream_queue *queue = engine->queues, *end = queue + engine->device->stream_count;
         queue < end; queue++) {
        if ((!*can_issue || queue->waiting.top) && stream_queue_has_room(queue)) {
            best = better_of(better_of(best, &engine->ready->claimed), &queue->waiting);
            *can_issue = true;
        }
    }
    return best ? heap_pop(best) : NULL;
}

static enum claim_result claim_data(struct engine *engine, struct task *task,
                                    struct device_claim *place) {
    place->copies = NULL;
    place->is_reserved = task_phase(task) == PHASE_FETCHING;
    memset(engine->waits, 0, (size_t)engine->device->stream_count * sizeof *engine->waits);
    if (task->kind == TASK_BODY && task->codelet->verdicts[engine->device->index].refusal)
        return CLAIM_ELSEWHERE; /* since it was placed, another task has failed the probation */
    place->device = engine->device;
    /* A check reads the operands, and a failure among them must be known by then. */
    place->waits_for_retirement =
        task->kind == TASK_BODY && (task->codelet->key.settled || engine_watches(engine, task));
    place->serial = load_relaxed(&task->serial);
    if (!place->is_reserved && load_relaxed(&memory_of(engine->device)->is_tight))
        lookahead_note_next_uses(engine->device, &engine->lookahead);
    place->waits = engine->waits;
    if (task_park_on_events(task, engine->device,
                            place->waits_for_retirement ? NULL : engine->waits))
        return CLAIM_PARKED;
    if (!task_may_run(task, false))
        return CLAIM_DONE;
    struct claim claim = task_claim(task);
    enum claim_result result = data_claim_on_device(&claim, place);
    /* A parked task is no longer this thread's. Its phase may still be set, because whoever wakes
     * it needs the engine lock to queue it, and that is held here. */
    if (place->is_reserved)
        task_mark_fetching(task);
    return result;
}

/* Allocates device memory for a claim. That is a driver call, so no lock may be held. */
static void grow(struct engine *engine, const struct shortage *shortage) {
    store_relaxed(&engine->in_driver_since, clock_now());
    rigel_status status = memory_grow(engine->device, shortage);
    store_relaxed(&engine->in_driver_since, 0);
    if (status)
        engine_fault(engine);
}

/* Issues the claimed task or queues it, and drops the lock. False, with the lock still held, if it
 * turns out to be cancelled. */
static bool issue_or_queue(struct engine *engine, struct task *task,
                           const struct device_claim *place, bool can_issue) {
    bool is_brief = can_issue && engine_finds_brief(engine, task);
    /* Brief tasks that have no ticket yet get one first, or they could not retire before this
     * one. */
    if (can_issue && !is_brief && engine->unmarked) {
        heap_push(&engine->ready->claimed, task);
        lock_drop(&engine->ready->lock);
        if (tickets_mark_all(engine))
            engine_fault(engine);
        return true;
    }
    struct stream_queue *queue = can_issue ? engine_choose_queue(engine, task, is_brief) : NULL;
    if (!can_issue)
        heap_push(&engine->ready->claimed, task);
    if (queue && !task_may_run(task, true))
        return false;
    if (queue)
        engine_issue(engine, queue, task, place, is_brief);
    else
        lock_drop(&engine->ready->lock);
    return true;
}

bool advance_one(struct engine *engine) {
    bool can_issue;
    lock_take(&engine->ready->lock);
    struct task *task = pop_next(engine, &can_issue);
    if (!task) {
        lock_drop(&engine->ready->lock);
        return false;
    }
    bool is_hint = task->kind == TASK_HINT; /* which ends once claimed, and never waits for room */
    struct device_claim place;
    /* Read before the claim, so that memory freed during it makes pop_next try the task again. */
    uint64_t changes = load_acquire(&memory_of(engine->device)->changes);
    enum claim_result result = claim_data(engine, task, &place);
    bool has_moved_on = result == CLAIM_DONE && !is_hint && !task->extra.cause &&
                        issue_or_queue(engine, task, &place, can_issue);
    data_drop_copies(&place);
    if (has_moved_on)
        return true;

    bool stays = result == CLAIM_GROW || (result == CLAIM_LATER && !is_hint);
    if (stays)
        heap_push(&engine->ready->unclaimed, task);
    if (stays && result == CLAIM_LATER) {
        engine->starved = task;
        engine->memory_changes = changes;
    }
    lock_drop(&engine->ready->lock);

    if (result == CLAIM_GROW)
        grow(engine, &place.shortage);
    if (stays && result == CLAIM_LATER)
        return advance_one(engine); /* that was no progress, but another task may make some */
    if (stays || result == CLAIM_PARKED)
        return true;
    if (result == CLAIM_NEVER && !is_hint)
        placement_refused(task);
    if (place.is_reserved)
        data_unreserve(task->operands, task->operand_count, engine->device);
    dispatch_again(task);
    return true;
}
