/* The engine's loop: claim, issue, retire, rest. */
#include "sched/engine.h"

#include "base/settings.h"
#include "data/coherence.h"
#include "data/transfer.h"
#include "device/host.h"
#include "graph/event.h"
#include "sched/dispatch.h"
#include "sched/placement.h"
#include "sched/timing.h"

#include <stdlib.h>
#include <sys/prctl.h>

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
    if (!lost)
        bell_ring(&engine->device->bell);
    return !lost;
}

/* ---- Retiring -------------------------------------------------------------------------------- */

struct track *engine_next_to_retire(struct engine *engine, bool only_finished) {
    assert_held(&engine->lock);
    struct track *best = NULL;
    /* Tickets move while we look. Once a task is seen finished, all that it followed is too, so a
     * pass that changes nothing has the earliest. */
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < engine->device->stream_count; i++) {
            const struct task *task = engine->tracks[i].first;
            if (task && (!best || task->extra.issue_number < best->first->extra.issue_number) &&
                (!only_finished || stamp_is_reached(task->extra.stamp))) {
                best = &engine->tracks[i];
                changed = true;
            }
        }
    }
    return best;
}

struct task *engine_retire(struct engine *engine, struct track *track, struct parked **woken) {
    assert_held(&engine->lock);
    struct task *task = track->first;
    track->first = task->extra.next_issued;
    track->depth--;
    engine->mementos[engine->retire_count++ % MEMENTOS] =
        (struct memento){task->codelet, task_site(task), track->venue.stream};
    if (!task->extra.recorded)
        task_record(task);
    while (*woken)
        woken = &(*woken)->next;
    *woken = data_retire(task->operands, task->operand_count, task->extra.stamp);
    return task;
}

static bool retire_one(struct engine *engine) {
    struct parked *woken = NULL;
    lock_take(&engine->lock);
    struct track *track = engine_next_to_retire(engine, true);
    bool timed = track && track->first->extra.timed;
    size_t bytes = timed ? task_bytes(track->first) : 0; /* its handles may go once it retires */
    struct task *task = track ? engine_retire(engine, track, &woken) : NULL;
    lock_drop(&engine->lock);
    if (!task)
        return false;

    dispatch_parked(woken);
    if (timed)
        timing_add(task->codelet, engine->device, track->venue.worker, bytes,
                   engine->device->driver->elapsed(track->venue.stream, task->extra.stamp.ticket));
    store_release(&engine->concluding, task);
    task_conclude(task, &engine->concluding);
    return true;
}

/* ---- Claiming -------------------------------------------------------------------------------- */

static bool streams_have_room(const struct engine *engine) {
    for (int i = 0; i < engine->device->stream_count; i++)
        if (engine->tracks[i].depth == STREAM_DEPTH)
            return false;
    return true;
}

/* While the streams are full, it still claims, so that copies run ahead of need. */
static struct task *pop_next(struct engine *engine, bool can_issue) {
    if (engine->memory_is_full && engine->memory_changes != memory_changes(engine->device))
        engine->memory_is_full = false;
    const struct task *claimed = can_issue ? engine->claimed.top : NULL;
    const struct task *unclaimed = engine->memory_is_full ? NULL : engine->unclaimed.top;
    if (claimed && !(unclaimed && task_outranks(unclaimed, claimed)))
        return heap_pop(&engine->claimed);
    return unclaimed ? heap_pop(&engine->unclaimed) : NULL;
}

static enum claim_result claim(struct engine *engine, struct task *task,
                               struct device_claim *place) {
    struct task_extra *extra = &task->extra;
    memset(engine->waits, 0, (size_t)engine->device->stream_count * sizeof *engine->waits);
    place->device = engine->device;
    /* A check reads the operands, and a failure among them must be known by then. */
    place->settled = task->codelet->key.settled || (settings.checks & (CHECK_SYNC | CHECK_DATA));
    place->reserved = &extra->reserved;
    place->waits = engine->waits;
    if (task_park_on_events(task, engine->device, place->settled ? NULL : engine->waits))
        return CLAIM_PARKED;
    extra->cause = event_failure_before(task);
    if (!extra->cause)
        extra->cause = task_cancellation(task, false);
    if (extra->cause)
        return CLAIM_DONE;
    return data_claim_on_device(
        &(struct claim){task->operands, task->operand_count, &task->parked, &extra->cause}, place);
}

static void grow(struct engine *engine, const struct shortage *shortage) {
    store_relaxed(&engine->in_driver_since, clock_now());
    rigel_status status = memory_grow(engine->device, shortage);
    store_relaxed(&engine->in_driver_since, 0);
    if (status)
        engine_fault(engine);
}

/* Moves one queued task a step on. False if none can move. */
static bool advance_one(struct engine *engine) {
    lock_take(&engine->lock);
    bool can_issue = streams_have_room(engine);
    struct task *task = pop_next(engine, can_issue);
    if (!task) {
        lock_drop(&engine->lock);
        return false;
    }
    struct device_claim place;
    uint64_t changes = memory_changes(engine->device);
    enum claim_result result = claim(engine, task, &place);
    if (result == CLAIM_DONE && can_issue && !task->extra.cause)
        task->extra.cause = task_cancellation(task, true);
    bool runs_here = result == CLAIM_DONE && !task->extra.cause;
    if (runs_here && can_issue) {
        engine_issue(engine, task);
        return true;
    }

    if (runs_here)
        heap_push(&engine->claimed, task);
    if (result == CLAIM_GROW || result == CLAIM_LATER)
        heap_push(&engine->unclaimed, task);
    if (result == CLAIM_LATER) {
        engine->memory_is_full = true;
        engine->memory_changes = changes;
    }
    lock_drop(&engine->lock);

    if (result == CLAIM_GROW)
        grow(engine, &place.shortage);
    if (result == CLAIM_NEVER)
        placement_refused(task);
    if (result == CLAIM_NEVER || (result == CLAIM_DONE && !runs_here)) {
        if (task->extra.reserved)
            data_unreserve(task->operands, task->operand_count, engine->device);
        dispatch_place(task);
    }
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
    store_relaxed(&engine->in_driver_since, 0);
}

/* Sleeps until the bell rings or, if the device is at work, for a small part of the time so far. */
static void rest(struct engine *engine, uint32_t token, nanos quiet) {
    struct bell *bell = &engine->device->bell;
    if (!has_unretired(engine) && !engine->memory_is_full) {
        bell_sleep(bell, token, POLL_TIME, FOREVER);
    } else if (quiet < POLL_TIME) {
        spin_pause(quiet);
    } else {
        bell_sleep(bell, token, 0, MIN(quiet / 32, LONGEST_NAP));
        engine->memory_is_full = false; /* also covers room that no count of changes shows */
    }
}

static bool work(struct engine *engine) {
    bool worked = false;
    while (retire_one(engine))
        worked = true;
    return advance_one(engine) || worked;
}

static void drive(struct engine *engine) {
    struct device *device = engine->device;
    nanos quiet_since = 0, probed_at = 0;
    while (!atomic_load(&engine->stopping) && !device_is_lost(device)) {
        if (atomic_load(&device->suspect))
            probe(engine);
        if (work(engine)) {
            quiet_since = 0;
            continue;
        }
        nanos now = clock_now();
        if (!quiet_since) {
            quiet_since = now;
        } else if (now - MAX(probed_at, quiet_since) > PROBE_PERIOD && has_unretired(engine)) {
            probed_at = now;
            probe(engine);
        }
        trim(engine);
        uint32_t token = bell_listen(&device->bell);
        bool news =
            advance_one(engine) || atomic_load(&device->suspect) || atomic_load(&engine->stopping);
        if (!news && !device_is_lost(device))
            rest(engine, token, now - quiet_since);
        bell_leave(&device->bell);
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
    prctl(PR_SET_TIMERSLACK, 1000UL); /* the default would add 50 us to every nap */
    if (device->driver->attach(device))
        engine_fault(engine);
    drive(engine);
    bury_zombies(engine);
    for (bool stopping = false; !stopping;) {
        uint32_t token = bell_listen(&device->bell);
        stopping = atomic_load(&engine->stopping);
        if (!stopping)
            bell_sleep(&device->bell, token, 0, FOREVER);
        bell_leave(&device->bell);
    }
    memory_trim(device, true);
}

rigel_status engines_open(void) {
    engines = calloc((size_t)devices.count + 1, sizeof *engines);
    bool enough = engines != NULL;
    for (int i = 0; engines && i < devices.count; i++) {
        struct engine *engine = &engines[i];
        struct device *device = engine->device = devices.at[i];
        engine->tracks = calloc((size_t)device->stream_count, sizeof *engine->tracks);
        engine->waits = calloc((size_t)device->stream_count, sizeof *engine->waits);
        enough = enough && engine->tracks && engine->waits;
        for (int s = 0; enough && s < device->stream_count; s++) {
            struct stream *stream = &device->streams[s];
            engine->tracks[s].venue = (struct venue){cpus.count + stream->id, stream->name, stream};
        }
        engine->movers[0] = (struct mover){.engine = engine, .lane = LANE_IN};
        engine->movers[1] = (struct mover){.engine = engine, .lane = LANE_OUT};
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
        for (size_t m = 0; !status && m < COUNT_OF(engine->movers); m++)
            status = thread_start(&engine->movers[m].thread,
                                  phrase_of("rigel-%s-%s", name, m ? "out" : "in").chars,
                                  mover_main, &engine->movers[m]);
    }
    return status;
}

void engines_stop(void) {
    for (int i = 0; engines && i < devices.count; i++) {
        struct engine *engine = &engines[i];
        atomic_store(&engine->stopping, true);
        for (size_t m = 0; m < COUNT_OF(engine->movers); m++) {
            bell_ring(transfer_bell(engine->device, engine->movers[m].lane));
            thread_join(&engine->movers[m].thread);
        }
        bell_ring(&engine->device->bell);
        thread_join(&engine->thread);
    }
}

void engines_close(void) {
    for (int i = 0; engines && i < devices.count; i++) {
        free(engines[i].tracks);
        free(engines[i].waits);
    }
    free(engines);
    engines = NULL;
}
