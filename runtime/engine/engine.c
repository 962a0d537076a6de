/* The engine's loop: claim, issue, retire, rest. */
#include "engine/engine.h"

#include "data/coherence.h"
#include "data/transfer.h"
#include "device/host.h"
#include "graph/event.h"
#include "graph/locals.h"
#include "policy/lookahead.h"
#include "policy/placement.h"
#include "policy/timing.h"
#include "profile/observe.h"
#include "sched/dispatch.h"

#include <stdlib.h>

#define POLL_TIME (200 * MICROSECOND) /* after this long without news, it naps between looks */
#define LONGEST_NAP MILLISECOND
#define PROBE_PERIOD (5 * MILLISECOND) /* a faulted stream only looks slow */

struct engine *engines;

bool engine_accept(struct task *task) {
    struct engine *engine = &engines[task->extra.device->index];

    lock_take(&engine->lock);
    bool lost = device_is_lost(engine->device);
    if (!lost)
        heap_push(task->extra.reserved ? &engine->claimed : &engine->unclaimed, task);
    lock_drop(&engine->lock);
    if (!lost && this_thread.drives != engine->device)
        event_count_notify(&engine->device->wakeup);
    return !lost;
}

/* ---- Retiring -------------------------------------------------------------------------------- */

struct stream_queue *engine_next_to_retire(struct engine *engine, bool only_finished) {
    assert_held(&engine->lock);
    struct stream_queue *best = NULL;
    /* Tickets move while we look. Once a task is seen finished, all that it followed is too, so a
     * pass that changes nothing has the earliest. */
    int busy = 0;
    for (bool changed = true; changed && busy != 1;) {
        changed = false;
        busy = 0;
        for (int i = 0; i < engine->device->stream_count; i++) {
            const struct task *task = engine->queues[i].first;
            busy += task != NULL;
            if (task && (!best || task->extra.issue_number < best->first->extra.issue_number) &&
                (!only_finished || stamp_is_reached(task->extra.stamp))) {
                best = &engine->queues[i];
                changed = true;
            }
        }
    }
    return best;
}

struct task *engine_retire(struct engine *engine, struct stream_queue *queue,
                           struct parked **woken) {
    assert_held(&engine->lock);
    struct task *task = queue->first;
    queue->first = task->extra.next_issued;
    queue->depth--;
    engine->last_retired_tasks[engine->retire_count++ % TASKS_REMEMBERED] =
        (struct retired_task){task->codelet, task_site(task), queue->where.stream};
    queue->time_retired = queue->time_through[task->extra.stamp.ticket % STREAM_DEPTH];
    const int *late_statuses = queue->where.stream->late_statuses;
    int late_status = late_statuses && !task->extra.cause
                          ? late_statuses[task->extra.stamp.ticket % STREAM_DEPTH]
                          : 0;
    if (late_status) {
        /* If it ran on what a predecessor left when that failed late, that is the first cause. */
        task->extra.cause = event_failure_before(task);
        data_inherit_poison(task->operands, task->operand_count, &task->extra.cause);
        if (!task->extra.cause)
            task->extra.cause = body_outcome(body_late_result(late_status), task, &queue->where);
    }
    if (!task->extra.recorded)
        task_record(task);
    if (observer.is_on)
        observe_retire(queue, task);
    while (*woken)
        woken = &(*woken)->next;
    *woken = data_retire(task->operands, task->operand_count, task->extra.stamp);
    return task;
}

/* Its handles may go once it retires, so it is sized before. */
static struct sample begin_sample(const struct engine *engine, const struct stream_queue *queue) {
    struct sample sample = {.worker = queue->where.worker, .bytes = task_bytes(queue->first)};
    for (int i = 0; !queue->first->extra.is_cold && i < engine->device->stream_count; i++)
        sample.sharers += engine->queues[i].first != NULL;
    return sample;
}

static bool retire_one(struct engine *engine) {
    struct parked *woken = NULL;
    lock_take(&engine->lock);
    struct stream_queue *queue = engine_next_to_retire(engine, true);
    while (observer.is_on && queue && observe_measure(engine, queue))
        queue = engine_next_to_retire(engine, true);
    bool timed = queue && queue->first->extra.timed;
    struct sample sample = timed ? begin_sample(engine, queue) : (struct sample){0};
    struct task *task = queue ? engine_retire(engine, queue, &woken) : NULL;
    lock_drop(&engine->lock);
    if (!task)
        return false;

    dispatch_parked(woken);
    if (task->extra.has_large_output)
        lookahead_write_back(task);
    if (timed) {
        sample.time =
            engine->device->driver->elapsed(queue->where.stream, task->extra.stamp.ticket);
        timing_add(task->codelet, engine->device, sample);
    }
    bool calls_back = task->extra.callback != NULL;
    store_release(&engine->concluding, task);
    task_conclude(task, &engine->concluding);
    if (calls_back &&
        engine->device->driver->attach(engine->device)) /* it may have called cudaSetDevice */
        engine_fault(engine);
    engine->has_retired = true;
    return true;
}

/* ---- Claiming -------------------------------------------------------------------------------- */

static struct heap *better_of(struct heap *best, struct heap *other) {
    return other->top && (!best || task_outranks(other->top, best->top)) ? other : best;
}

/* While the streams are full, it still claims, so that copies run ahead of need. */
static struct task *pop_next(struct engine *engine, bool *can_issue) {
    if (engine->starved && (engine->starved != engine->unclaimed.top ||
                            engine->memory_changes != memory_changes(engine->device)))
        engine->starved = NULL;
    struct heap *best = engine->starved ? NULL : better_of(NULL, &engine->unclaimed);
    *can_issue = false;
    for (struct stream_queue *queue = engine->queues, *end = queue + engine->device->stream_count;
         queue < end; queue++) {
        if ((!*can_issue || queue->waiting.top) && stream_queue_has_room(queue)) {
            best = better_of(better_of(best, &engine->claimed), &queue->waiting);
            *can_issue = true;
        }
    }
    return best ? heap_pop(best) : NULL;
}

/* A look at every pending task, so it may take a twentieth of the time at most. */
static void scan_next_uses(struct engine *engine) {
    nanos now = clock_now();
    if (now < engine->next_scan_at)
        return;
    lookahead_note_next_uses(engine->device);
    /* One that was preempted must not leave eviction blind for twenty times as long. */
    nanos took = clock_now() - now;
    engine->next_scan_at = now + 20 * MIN(took, engine->scan_time);
    engine->scan_time = took;
}

static enum claim_result claim(struct engine *engine, struct task *task,
                               struct device_claim *place) {
    struct task_extra *extra = &task->extra;
    memset(engine->waits, 0, (size_t)engine->device->stream_count * sizeof *engine->waits);
    if (task->kind == TASK_BODY && task->codelet->verdicts[engine->device->index].refusal)
        return CLAIM_ELSEWHERE; /* since it was placed, another task has failed the probation */
    place->device = engine->device;
    /* A check reads the operands, and a failure among them must be known by then. */
    place->settled =
        task->kind == TASK_BODY && (task->codelet->key.settled || engine_watches(engine, task));
    place->serial = load_relaxed(&task->serial);
    if (!extra->reserved && memory_is_tight(engine->device))
        scan_next_uses(engine);
    place->reserved = &extra->reserved;
    place->waits = engine->waits;
    if (task_park_on_events(task, engine->device, place->settled ? NULL : engine->waits))
        return CLAIM_PARKED;
    extra->cause = event_failure_before(task);
    if (!extra->cause)
        extra->cause = task_cancellation(task, false);
    if (extra->cause)
        return CLAIM_DONE;
    return data_claim_on_device(&(struct claim){task->operands, task->operand_count, &task->parked,
                                                &extra->cause, task->priority},
                                place);
}

static void grow(struct engine *engine, const struct shortage *shortage) {
    store_relaxed(&engine->in_driver_since, clock_now());
    rigel_status status = memory_grow(engine->device, shortage);
    store_relaxed(&engine->in_driver_since, 0);
    if (status)
        engine_fault(engine);
}

/* Issues the claimed task or queues it, and drops the lock. False, with the lock still held, if it
 * turns out to be cancelled. */
static bool issue_or_queue(struct engine *engine, struct task *task, bool can_issue) {
    bool is_brief = can_issue && engine_finds_brief(engine, task);
    if (can_issue && !is_brief && engine->unmarked) { /* the others must not wait for this one */
        heap_push(&engine->claimed, task);
        lock_drop(&engine->lock);
        if (tickets_mark_all(engine))
            engine_fault(engine);
        return true;
    }
    struct stream_queue *queue = can_issue ? engine_choose_queue(engine, task, is_brief) : NULL;
    if (!can_issue)
        heap_push(&engine->claimed, task);
    if (queue && (task->extra.cause = task_cancellation(task, true)))
        return false;
    if (queue)
        engine_issue(engine, queue, task, is_brief);
    else
        lock_drop(&engine->lock);
    return true;
}

/* Moves one queued task a step on. False if none can move. */
static bool advance_one(struct engine *engine) {
    bool can_issue;
    lock_take(&engine->lock);
    struct task *task = pop_next(engine, &can_issue);
    if (!task) {
        lock_drop(&engine->lock);
        return false;
    }
    bool is_hint = task->kind == TASK_HINT; /* which ends once claimed, and never waits for room */
    struct device_claim place;
    uint64_t changes = memory_changes(engine->device);
    enum claim_result result = claim(engine, task, &place);
    if (result == CLAIM_DONE && !is_hint && !task->extra.cause &&
        issue_or_queue(engine, task, can_issue))
        return true;

    bool stays = result == CLAIM_GROW || (result == CLAIM_LATER && !is_hint);
    if (stays)
        heap_push(&engine->unclaimed, task);
    if (stays && result == CLAIM_LATER) {
        engine->starved = task;
        engine->memory_changes = changes;
    }
    lock_drop(&engine->lock);

    if (result == CLAIM_GROW)
        grow(engine, &place.shortage);
    if (stays && result == CLAIM_LATER)
        return advance_one(engine); /* that was no progress, but another task may make some */
    if (stays || result == CLAIM_PARKED)
        return true;
    if (result == CLAIM_NEVER && !is_hint)
        placement_refused(task);
    if (task->extra.reserved)
        data_unreserve(task->operands, task->operand_count, engine->device);
    dispatch_place(task);
    return true;
}

/* ---- The loop -------------------------------------------------------------------------------- */

static bool has_unretired(struct engine *engine) {
    lock_take(&engine->lock);
    bool any = engine_next_to_retire(engine, false) != NULL;
    lock_drop(&engine->lock);
    return any;
}

static void probe(struct engine *engine) {
    struct device *device = engine->device;
    atomic_store(&device->suspect, false);
    lock_take(&engine->lock);
    struct phrase copy_failure = engine->copy_failure;
    lock_drop(&engine->lock);
    if (device->driver->probe(device) ||
        (*copy_failure.chars && fail(RIGEL_EDEVICE, "%s", copy_failure.chars)))
        engine_fault(engine);
}

static void trim(struct engine *engine) {
    store_relaxed(&engine->in_driver_since, clock_now());
    memory_trim(engine->device, false);
    if (memory_time_until_stale(engine->device) == 0)
        memory_give_back(engine->device);
    store_relaxed(&engine->in_driver_since, 0);
}

/* Sleeps until the bell rings or, if the device is at work, for a small part of the time so far. */
static void rest(struct engine *engine, uint32_t token, nanos quiet) {
    struct event_count *wakeup = &engine->device->wakeup;
    if (!has_unretired(engine) && !engine->starved) {
        event_count_wait(wakeup, token, POLL_TIME, memory_time_until_stale(engine->device));
    } else if (quiet < POLL_TIME) {
        spin_pause(quiet);
    } else {
        event_count_wait(wakeup, token, 0, MIN(quiet / 32, LONGEST_NAP));
        engine->starved = NULL; /* also covers room that no count of changes shows */
    }
}

static bool work(struct engine *engine) {
    bool worked = false;
    while (retire_one(engine))
        worked = true;
    /* None of the brief tasks that share a ticket can retire before that is written. */
    while (advance_one(engine)) {
        worked = true;
        if (!engine->last_queue || engine->last_queue->marked == engine->last_queue->issued ||
            engine->unmarked % 8 == 0)
            break;
    }
    return worked;
}

/* By the clock and not by idleness: the engine can be busy with tasks that wait on a dead stream.
 */
static void probe_if_due(struct engine *engine, nanos now) {
    bool is_due = now >= engine->probe_at && !engine->has_retired && has_unretired(engine);
    if (now >= engine->probe_at) {
        engine->probe_at = now + PROBE_PERIOD;
        engine->has_retired = false;
    }
    if (is_due || atomic_load(&engine->device->suspect))
        probe(engine);
}

static void drive(struct engine *engine) {
    struct device *device = engine->device;
    nanos quiet_since = 0;
    while (!atomic_load(&engine->stopping) && !device_is_lost(device)) {
        nanos now = clock_now();
        probe_if_due(engine, now);
        if (work(engine)) {
            quiet_since = 0;
            continue;
        }
        quiet_since = quiet_since ? quiet_since : now;
        if (tickets_mark_all(engine))
            engine_fault(engine);
        trim(engine);
        uint32_t token = event_count_prepare(&device->wakeup);
        bool news =
            advance_one(engine) || atomic_load(&device->suspect) || atomic_load(&engine->stopping);
        if (!news && !device_is_lost(device))
            rest(engine, token, now - quiet_since);
        event_count_finish(&device->wakeup);
        if (news)
            quiet_since = 0;
    }
}

/* Waits for what the device still runs after a timeout, however long that takes. */
static void bury_zombies(struct engine *engine) {
    lock_take(&engine->lock);
    struct task *zombies = engine->zombies;
    engine->zombies = NULL;
    lock_drop(&engine->lock);
    if (zombies)
        engine->device->driver->finish(engine->device);
    for (struct task *task; (task = zombies);) {
        zombies = task->extra.next_issued;
        task_bury(task);
    }
}

static void engine_main(void *arg) {
    struct engine *engine = arg;
    struct device *device = engine->device;
    host_place_near(device);
    this_thread.drives = device;

    if (device->driver->attach(device))
        engine_fault(engine);
    drive(engine);
    bury_zombies(engine);
    for (bool stopping = false; !stopping;) {
        uint32_t token = event_count_prepare(&device->wakeup);
        stopping = atomic_load(&engine->stopping);
        if (!stopping)
            event_count_wait(&device->wakeup, token, 0, FOREVER);
        event_count_finish(&device->wakeup);
    }
    for (int i = 0; i < device->stream_count; i++)
        locals_destroy(engine->queues[i].where.worker);
    memory_trim(device, true);
}

rigel_status engines_open(void) {
    engines = calloc((size_t)devices.count + 1, sizeof *engines);
    bool enough = engines != NULL;
    for (int i = 0; engines && i < devices.count; i++) {
        struct engine *engine = &engines[i];
        struct device *device = engine->device = devices.at[i];
        engine->queues = calloc((size_t)device->stream_count, sizeof *engine->queues);
        engine->waits = calloc((size_t)device->stream_count, sizeof *engine->waits);
        enough = enough && engine->queues && engine->waits;
        for (int s = 0; enough && s < device->stream_count; s++) {
            struct stream *stream = &device->streams[s];
            engine->queues[s].where =
                (struct execution_place){cpus.count + stream->id, stream->name, stream};
            engine->queues[s].waits =
                calloc(STREAM_DEPTH * (size_t)device->stream_count, sizeof(uint64_t));
            enough = engine->queues[s].waits != NULL;
        }
        engine->copy_threads[0] = (struct copy_thread){.engine = engine, .lane = LANE_IN};
        engine->copy_threads[1] = (struct copy_thread){.engine = engine, .lane = LANE_OUT};
    }
    return enough ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory for the devices' workers");
}

rigel_status engines_start(void) {
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < devices.count; i++) {
        struct engine *engine = &engines[i];
        const char *name = engine->device->name;
        status =
            thread_start(&engine->thread, phrase_of("rigel-%s", name).chars, engine_main, engine);
        for (size_t m = 0; !status && m < COUNT_OF(engine->copy_threads); m++)
            status = thread_start(&engine->copy_threads[m].thread,
                                  phrase_of("rigel-%s-%s", name, m ? "out" : "in").chars,
                                  copy_thread_main, &engine->copy_threads[m]);
    }
    return status;
}

void engines_stop(void) {
    for (int i = 0; engines && i < devices.count; i++) {
        struct engine *engine = &engines[i];
        atomic_store(&engine->stopping, true);
        for (size_t m = 0; m < COUNT_OF(engine->copy_threads); m++) {
            event_count_notify(transfer_wakeup(engine->device, engine->copy_threads[m].lane));
            thread_join(&engine->copy_threads[m].thread);
        }
        event_count_notify(&engine->device->wakeup);
        thread_join(&engine->thread);
    }
}

void engines_close(void) {
    for (int i = 0; engines && i < devices.count; i++) {
        for (int s = 0; engines[i].queues && s < engines[i].device->stream_count; s++)
            free(engines[i].queues[s].waits);
        free(engines[i].queues);
        free(engines[i].waits);
    }
    free(engines);
    engines = NULL;
}
