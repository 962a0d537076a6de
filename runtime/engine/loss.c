/* Gives up a device that faulted, or that runs a task past its time limit. It is never reset. */
#include "engine/engine.h"

#include "base/log.h"
#include "data/coherence.h"
#include "data/rescue.h"
#include "sched/dispatch.h"

enum {
    MOST_NAMED = 20
};

/* What is left to do once the lock is dropped. Lists run along `next`. */
struct aftermath {
    struct task *retired, **last_retired;
    struct task *unissued;
    struct parked *woken;
    struct text report;
};

struct task *engine_running_on(const struct engine *engine, const struct track *track) {
    struct task *task = track->first;
    while (task && stamp_is_reached(task->extra.stamp))
        task = task->extra.next_issued;
    if (task && task == engine->launching && !engine->launched)
        return NULL;
    for (int i = 0; task && i < engine->device->stream_count; i++)
        if (!stamp_is_reached((struct stamp){&engine->device->streams[i],
                                             track_gates(track, task->extra.stamp.ticket)[i]}))
            return NULL;
    return task;
}

static void retire(struct engine *engine, struct track *track, struct aftermath *after) {
    struct task *task = engine_retire(engine, track, &after->woken);
    task->next = NULL;
    *after->last_retired = task;
    after->last_retired = &task->next;
}

static void begin(struct engine *engine, struct aftermath *after) {
    *after = (struct aftermath){.last_retired = &after->retired};
    for (struct track *track; (track = engine_next_to_retire(engine, true));) {
        if (track->first == engine->launching)
            break; /* the engine's thread is not done with it */
        retire(engine, track, after);
    }
}

struct task *engine_next_sharer(const struct track *track, const struct task *task) {
    uint64_t ticket = task->extra.stamp.ticket;
    return ticket < ticket_shared_by(track, ticket) ? task->extra.next_issued : NULL;
}

static void name_suspects(const struct engine *engine, struct text *text) {
    const struct track *end = engine->tracks + engine->device->stream_count;
    size_t count = 0, named = 0;
    for (const struct track *track = engine->tracks; track < end; track++)
        for (const struct task *task = engine_running_on(engine, track); task;
             task = engine_next_sharer(track, task))
            count++;
    if (count == 0)
        text_add(text, "\n  no task was running there; the cause is other CUDA code, or a kernel "
                       "that a body left on a stream of its own");
    if (count > 1)
        text_add(text, "\n  %zu tasks were running; RIGEL_CHECK=sync tells which is to blame",
                 count);
    for (const struct track *track = engine->tracks; track < end; track++) {
        const struct task *last = NULL; /* a loop's tasks are named once */
        for (const struct task *task = engine_running_on(engine, track); task;
             last = task, task = engine_next_sharer(track, task))
            if (!(last && tasks_look_alike(task, last)) && named++ < MOST_NAMED)
                text_add(text, "\n  %s %s on %s", count > 1 ? "suspect:" : "it was running",
                         task_label(task).chars, track->venue.name);
    }
    if (named > MOST_NAMED)
        text_add(text, "\n  and %zu more", named - MOST_NAMED);
}

static void list_history(const struct engine *engine, struct text *text) {
    for (uint64_t back = 1; back <= MIN(engine->retire_count, MEMENTOS); back++) {
        const struct memento *memento = &engine->mementos[(engine->retire_count - back) % MEMENTOS];
        text_add(text, "%s\n    %s (submitted at %s) on %s",
                 back == 1 ? "\n  the last tasks that finished there, latest first:" : "",
                 codelet_label(memento->codelet).chars, site_of(memento->site).chars,
                 memento->stream->name);
    }
}

static void take_queue(struct heap *heap, struct aftermath *after) {
    for (struct task *task; (task = heap_pop(heap));) {
        task->next = after->unissued;
        after->unissued = task;
    }
}

static void take_queues(struct engine *engine, struct aftermath *after) {
    for (int i = 0; i < engine->device->stream_count; i++)
        take_queue(&engine->tracks[i].waiting, after);
    take_queue(&engine->claimed, after);
    take_queue(&engine->unclaimed, after);
}

/* The report has the reason so far. */
static void lose(struct engine *engine, rigel_status status, struct aftermath *after) {
    assert_held(&engine->lock);
    text_add(&after->report, "\n  data lost with it: ");
    data_list_endangered(engine->device, &after->report);
    struct cause *cause = cause_new(status, "%s", after->report.chars);
    cause_note_loss(cause);
    list_history(engine, &after->report);
    data_lose_device(engine->device, cause);

    for (struct track *track; (track = engine_next_to_retire(engine, false));) {
        struct task *task = track->first;
        if (!task->extra.cause) {
            task->extra.cause = cause_keep(cause);
            task->extra.recorded = false;
        }
        if (status == RIGEL_ETIMEOUT)
            task_make_zombie(task, cause);
        retire(engine, track, after);
        if (status == RIGEL_ETIMEOUT) {
            task->extra.next_issued = engine->zombies;
            engine->zombies = task;
        }
    }
    take_queues(engine, after);
    cause_drop(cause);
}

static void end(struct aftermath *after) {
    if (after->report.length)
        log_line(LOG_ERROR, "%s", after->report.chars);
    /* A fault can take every CUDA device of the process with it. */
    for (int i = 0; after->report.length && i < devices.count; i++) {
        atomic_store(&devices.at[i]->suspect, true);
        bell_ring(&devices.at[i]->bell);
    }
    dispatch_parked(after->woken);
    for (struct task *task; (task = after->unissued);) {
        after->unissued = task->next;
        dispatch_place(task);
    }
    for (struct task *task; (task = after->retired);) {
        after->retired = task->next;
        task_conclude(task, NULL);
    }
}

void engine_fault(struct engine *engine) {
    struct device *device = engine->device;
    struct phrase reason = phrase_of("%s", status_message());
    /* Nothing may still run when its tasks are failed. The device's own words are the better. */
    if (device->driver->finish(device))
        reason = phrase_of("%s", status_message());

    struct aftermath after;
    lock_take(&engine->lock);
    begin(engine, &after);
    if (!device_is_lost(device)) {
        text_add(&after.report, "%s (%s) is lost: %s", device->name, device->model, reason.chars);
        name_suspects(engine, &after.report);
        lose(engine, RIGEL_EDEVICE, &after);
    }
    lock_drop(&engine->lock);
    end(&after);
}

void engine_evacuate(struct engine *engine) {
    struct device *device = engine->device;
    struct aftermath after = {0};
    struct rescue *rescue = device_is_lost(device) ? NULL : rescue_begin(device);
    lock_take(&engine->lock);
    if (!device_is_lost(device) && !engine_next_to_retire(engine, false)) {
        struct cause *cause = cause_new_expected(
            RIGEL_EDEVICE,
            phrase_of("the data was on %s when CUDA shut down, at the exit of the process",
                      device->name)
                .chars);
        rescue_commit(rescue);
        store_release(&device->evacuated, true);
        data_lose_device(device, cause);
        take_queues(engine, &after);
        cause_drop(cause);
    }
    lock_drop(&engine->lock);
    rescue_end(rescue);
    bell_ring(&device->bell);
    end(&after);
}

void engine_time_out(struct engine *engine, const struct track *track, uint64_t serial) {
    struct aftermath after = {0};
    lock_take(&engine->lock);
    const struct task *task = engine_running_on(engine, track);
    if (task && load_relaxed(&task->serial) == serial) {
        struct phrase label = task_label(task);
        nanos limit = task->codelet->timeout;
        begin(engine, &after);
        text_add(&after.report,
                 "%s passed its time limit of %s on %s, and may still be running; %s is given up",
                 label.chars, duration_of(limit).chars, track->venue.name, engine->device->name);
        lose(engine, RIGEL_ETIMEOUT, &after);
    }
    lock_drop(&engine->lock);
    end(&after);
}
