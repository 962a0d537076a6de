#include "engine/loss.h"

#include "base/log.h"
#include "data/rescue.h"
#include "engine/retire.h"
#include "engine/tickets.h"
#include "graph/identity.h"
#include "sched/conclude.h"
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

static void retire(struct engine *engine, struct stream_queue *queue, struct cause *loss,
                   struct aftermath *after) {
    struct task *task = engine_retire(engine, queue, loss, &after->woken);
    task->next = NULL;
    *after->last_retired = task;
    after->last_retired = &task->next;
}

/* Starts the aftermath. Tasks that the device finished before the loss keep their results. */
static void retire_finished(struct engine *engine, struct aftermath *after) {
    *after = (struct aftermath){.last_retired = &after->retired};
    for (struct stream_queue *queue; (queue = engine_next_to_retire(engine, true));) {
        if (queue->first == engine->launching)
            break; /* the device thread is not done with it */
        retire(engine, queue, NULL, after);
    }
}

static void name_suspects(const struct engine *engine, struct text *text) {
    const struct stream_queue *end = engine->queues + engine->device->stream_count;
    size_t count = 0, named = 0;
    for (const struct stream_queue *queue = engine->queues; queue < end; queue++)
        for (const struct task *task = engine_running_on(engine, queue); task;
             task = engine_next_sharer(queue, task))
            count++;
    if (count == 0)
        text_add(text, "\n  no task was running there; the cause is other CUDA code, or a kernel "
                       "that a body left on a stream of its own");
    if (count > 1)
        text_add(text, "\n  %zu tasks were running; RIGEL_CHECK=sync tells which is to blame",
                 count);
    for (const struct stream_queue *queue = engine->queues; queue < end; queue++) {
        const struct task *last = NULL; /* a loop's tasks are named once */
        for (const struct task *task = engine_running_on(engine, queue); task;
             last = task, task = engine_next_sharer(queue, task))
            if (!(last && tasks_look_alike(task, last)) && named++ < MOST_NAMED)
                text_add(text, "\n  %s %s on %s", count > 1 ? "suspect:" : "it was running",
                         task_label(task).chars, queue->where.name);
    }
    if (named > MOST_NAMED)
        text_add(text, "\n  and %zu more", named - MOST_NAMED);
}

static void add_hint(const struct engine *engine, struct text *text) {
    struct suspects suspects = {0};
    for (int i = 0; i < engine->device->stream_count; i++)
        for (const struct task *task = engine_running_on(engine, &engine->queues[i]); task;
             task = engine_next_sharer(&engine->queues[i], task))
            suspects_add(&suspects, task);
    suspects_add_hint(&suspects, text);
}

static void list_history(const struct engine *engine, struct text *text) {
    for (uint64_t back = 1; back <= MIN(engine->retire_count, TASKS_REMEMBERED); back++) {
        const struct retired_task *retired =
            &engine->last_retired_tasks[(engine->retire_count - back) % TASKS_REMEMBERED];
        text_add(text, "%s\n    %s (submitted at %s) on %s",
                 back == 1 ? "\n  the last tasks that finished there, latest first:" : "",
                 codelet_label(retired->codelet).chars, site_of(retired->site).chars,
                 retired->stream->name);
    }
}

static void take_queue(struct heap *heap, struct aftermath *after) {
    for (struct task *task; (task = heap_pop(heap));)
        task_push(&after->unissued, task);
}

static void take_queues(struct engine *engine, struct aftermath *after) {
    for (int i = 0; i < engine->device->stream_count; i++)
        take_queue(&engine->queues[i].waiting, after);
    take_queue(&engine->ready->claimed, after);
    take_queue(&engine->ready->unclaimed, after);
}

/* Marks the device lost, fails its issued tasks and takes its queued ones. `after->report` already
 * has the reason, and becomes the cause. */
static void lose(struct engine *engine, rigel_status status, struct aftermath *after) {
    assert_held(&engine->ready->lock);
    text_add(&after->report, "\n  data lost with it: ");
    data_list_endangered(engine->device, &after->report);
    struct cause *cause = cause_note_loss(cause_new(status, "%s", after->report.chars));
    list_history(engine, &after->report);
    data_lose_device(engine->device, cause);

    for (struct stream_queue *queue; (queue = engine_next_to_retire(engine, false));) {
        struct task *task = queue->first;
        if (status == RIGEL_ETIMEOUT)
            task_seize(task, cause);
        retire(engine, queue, cause, after);
        if (status == RIGEL_ETIMEOUT && task_time_out(task, PHASE_RETIRED)) {
            task->extra.issue.next = engine->zombies;
            engine->zombies = task;
        }
    }
    take_queues(engine, after);
    cause_drop(cause);
}

static void finish_unlocked(struct aftermath *after) {
    if (after->report.length)
        log_line(LOG_ERROR, "%s", after->report.chars);
    /* A fault can take every CUDA device of the process with it. */
    for (int i = 0; after->report.length && i < devices.count; i++) {
        atomic_store(&devices.at[i]->suspect, true);
        event_count_notify(&devices.at[i]->wakeup);
    }
    dispatch_parked(after->woken);
    for (struct task *task; (task = after->unissued);) {
        after->unissued = task->next;
        dispatch_again(task);
    }
    for (struct task *task; (task = after->retired);) {
        after->retired = task->next;
        task_conclude(task);
    }
}

void engine_fault(struct engine *engine) {
    struct device *device = engine->device;
    struct phrase reason = phrase_of("%s", status_message());
    /* Wait for the device, since nothing may still run when its tasks are failed. If that fails
     * too, the device's own error is the better reason. */
    if (device->driver->check(device, true))
        reason = phrase_of("%s", status_message());

    struct aftermath after;
    lock_take(&engine->ready->lock);
    retire_finished(engine, &after);
    if (!device_is_lost(device)) {
        text_add(&after.report, "%s (%s) is lost: %s", device->name, device->model, reason.chars);
        name_suspects(engine, &after.report);
        add_hint(engine, &after.report);
        lose(engine, RIGEL_EDEVICE, &after);
    }
    lock_drop(&engine->ready->lock);
    finish_unlocked(&after);
}

void engine_evacuate(struct engine *engine) {
    struct device *device = engine->device;
    struct aftermath after = {0};
    struct rescue *rescue = device_is_lost(device) ? NULL : rescue_begin(device);
    lock_take(&engine->ready->lock);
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
    lock_drop(&engine->ready->lock);
    rescue_end(rescue);
    event_count_notify(&device->wakeup);
    finish_unlocked(&after);
}

void engine_time_out(struct engine *engine, const struct stream_queue *queue, uint64_t serial) {
    struct aftermath after = {0};
    lock_take(&engine->ready->lock);
    const struct task *task = engine_running_on(engine, queue);
    if (task && load_relaxed(&task->serial) == serial) {
        struct phrase label = task_label(task);
        struct text hint = identity_hint(task);
        nanos limit = task->codelet->timeout;
        retire_finished(engine, &after);
        text_add(&after.report,
                 "%s passed its time limit of %s on %s, and may still be running; %s is given up%s",
                 label.chars, duration_of(limit).chars, queue->where.name, engine->device->name,
                 hint.chars);
        lose(engine, RIGEL_ETIMEOUT, &after);
    }
    lock_drop(&engine->ready->lock);
    finish_unlocked(&after);
}
