#include "engine/device_thread.h"

#include "data/transfer.h"
#include "device/host.h"
#include "engine/claim.h"
#include "engine/copy_thread.h"
#include "engine/loss.h"
#include "engine/retire.h"
#include "engine/tickets.h"
#include "graph/locals.h"
#include "sched/conclude.h"

#define IDLE_TIME (200 * MICROSECOND) /* without tasks, it spins this long before it sleeps */
#define POLL_TIME (2 * MILLISECOND)   /* after this long without a ticket, it naps between looks */
#define LONGEST_NAP MILLISECOND
#define PROBE_PERIOD (5 * MILLISECOND) /* a faulted stream only looks slow */

static bool has_unretired(struct engine *engine) {
    LOCK_SCOPE(&engine->ready->lock);
    return engine_next_to_retire(engine, false) != NULL;
}

static void probe(struct engine *engine) {
    struct device *device = engine->device;
    atomic_store(&device->suspect, false);
    lock_take(&engine->ready->lock);
    struct phrase copy_failure = engine->copy_failure;
    lock_drop(&engine->ready->lock);
    if (device->driver->check(device, false) ||
        (*copy_failure.chars && fail(RIGEL_EDEVICE, "%s", copy_failure.chars)))
        engine_fault(engine);
}

/* Gives back device memory that has not been needed lately. */
static void trim(struct engine *engine) {
    store_relaxed(&engine->in_driver_since, clock_now());
    memory_trim(engine->device, false);
    if (memory_time_until_stale(engine->device) == 0)
        memory_give_back(engine->device);
    store_relaxed(&engine->in_driver_since, 0);
}

/* An idle device's thread sleeps until it is notified. Nothing notifies it of a ticket, so while
 * tasks are pending it polls, and then naps for a small part of the `quiet` time so far. */
static void rest(struct engine *engine, uint32_t epoch, nanos quiet) {
    struct event_count *wakeup = &engine->device->wakeup;
    if (!has_unretired(engine) && !engine->starved) {
        event_count_wait(wakeup, epoch, IDLE_TIME, memory_time_until_stale(engine->device));
    } else if (quiet < (device_is_cuda(engine->device) ? POLL_TIME : IDLE_TIME)) {
        spin_pause(quiet);
    } else {
        event_count_wait(wakeup, epoch, 0, MIN(quiet / 32, LONGEST_NAP));
        engine->starved = NULL; /* also covers room that no count of changes shows */
    }
}

static bool work(struct engine *engine) {
    bool worked = false;
    rigel_status status = RIGEL_OK;
    while (!status && retire_one(engine, &status))
        worked = true;
    if (status)
        engine_fault(engine);
    /* Go back to retiring after each task. Brief tasks that share a ticket cannot retire before
     * that is written, so up to eight of them are issued in a row. */
    while (advance_one(engine)) {
        worked = true;
        if (!engine->last_queue || engine->last_queue->marked == engine->last_queue->issued ||
            engine->unmarked % 8 == 0)
            break;
    }
    return worked;
}

/* Probes if no task has retired for a period. Idleness would be the wrong test: the engine can be
 * busy with tasks that wait on a dead stream. */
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
        /* The work has just run out, so all ready tasks that could start their copies have. */
        if (!quiet_since && unlikely(engine->postponed.count))
            lookahead_resume_write_backs(device, &engine->postponed);
        quiet_since = quiet_since ? quiet_since : now;
        if (tickets_mark_all(engine))
            engine_fault(engine);
        trim(engine);
        /* The waiter's side of `device->wakeup`. device_queue_push, the copy threads and whoever
         * sets `suspect` or `stopping` notify it, so all those are tested once more. */
        uint32_t epoch = event_count_prepare(&device->wakeup);
        bool news =
            advance_one(engine) || atomic_load(&device->suspect) || atomic_load(&engine->stopping);
        if (!news && !device_is_lost(device))
            rest(engine, epoch, now - quiet_since);
        event_count_finish(&device->wakeup);
        if (news)
            quiet_since = 0;
    }
}

/* Waits for what the device still runs after a timeout, however long that takes. */
static void reap_zombies(struct engine *engine) {
    lock_take(&engine->ready->lock);
    struct task *zombies = engine->zombies;
    engine->zombies = NULL;
    lock_drop(&engine->ready->lock);
    if (zombies)
        engine->device->driver->check(engine->device, true);
    for (struct task *task; (task = zombies);) {
        zombies = task->extra.issue.next;
        task_reap(task);
    }
}

static void engine_main(void *arg) {
    struct engine *engine = arg;
    struct device *device = engine->device;
    host_place_near(device);
    this_thread.drives = device;
    this_thread.running = &engine->concluding;

    if (device_make_current(device))
        engine_fault(engine);
    drive(engine);
    reap_zombies(engine);
    while (!atomic_load(&engine->stopping))
        WAIT_UNLESS(atomic_load(&engine->stopping), &device->wakeup, 0, FOREVER);
    for (int i = 0; i < device->stream_count; i++)
        locals_destroy(engine->queues[i].where.worker);
    memory_trim(device, true);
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
            event_count_notify(transfer_wakeup(devices.at[i], engine->copy_threads[m].lane));
            thread_join(&engine->copy_threads[m].thread);
        }
        event_count_notify(&devices.at[i]->wakeup);
        thread_join(&engine->thread);
    }
}
