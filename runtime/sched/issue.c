/* Puts a claimed task on a stream. */
#include "sched/engine.h"

#include "base/settings.h"
#include "data/coherence.h"
#include "graph/event.h"
#include "graph/order.h"
#include "sched/checks.h"
#include "sched/dispatch.h"
#include "sched/timing.h"

enum {
    TIMED_TURN = 61 /* tasks about as short as their launch are timed this seldom */
};

#define SHORT_KERNEL (100 * MICROSECOND)

static struct stamp awaited(const struct engine *engine, int stream_index) {
    return (struct stamp){&engine->device->streams[stream_index], engine->waits[stream_index]};
}

/* Behind its predecessor if that is the last on its stream, which costs nothing; otherwise on the
 * emptiest stream. */
static struct track *choose_track(struct engine *engine, const struct task *task) {
    if (is_tied_to_worker(task->extra.on))
        return &engine->tracks[tied_worker(task->extra.on) - engine->tracks[0].venue.worker];
    struct track *followed = NULL, *emptiest = engine->tracks;
    for (int i = 0; i < engine->device->stream_count; i++) {
        struct track *track = &engine->tracks[i];
        if (track->first && engine->waits[i] == track->issued &&
            (!followed || track->last->extra.issue_number > followed->last->extra.issue_number))
            followed = track;
        if (track->depth < emptiest->depth)
            emptiest = track;
    }
    return followed ? followed : emptiest;
}

static bool wants_timing(const struct engine *engine, const struct task *task) {
    if (settings.stats || engine->issue_count % TIMED_TURN == 0)
        return true;
    nanos usual = timing_usual(task->codelet, engine->device, task_bytes(task));
    return usual == 0 || usual > SHORT_KERNEL;
}

static void enter_track(struct engine *engine, struct track *track, struct task *task) {
    struct task_extra *extra = &task->extra;
    extra->stamp = (struct stamp){track->venue.stream, ++track->issued};
    extra->issue_number = ++engine->issue_count;
    extra->timed = wants_timing(engine, task);
    for (int i = 0; i < engine->device->stream_count; i++)
        if (&engine->tracks[i] != track && !stamp_is_reached(awaited(engine, i)))
            extra->gate = awaited(engine, i);
    *(track->first ? &track->last->extra.next_issued : &track->first) = task;
    track->last = task;
    track->depth++;
    owner_add(&track->bodies, 1);
    data_issue(task->operands, task->operand_count, extra->stamp);
}

struct device_run {
    struct engine *engine;
    struct task *task;
    const struct venue *venue;
    const rigel_buffer *buffers;
    struct cause *cause;
    int result;
};

static int call_now(void *context) {
    struct device_run *run = context;
    const struct codelet *codelet = run->task->codelet;
    if (!run->engine->device->driver->runs_cpu_bodies)
        return run->result = body_call(codelet->cuda.body, run->task, run->buffers, run->venue);
    /* This is another thread, so the body's words must be fetched here. */
    run->cause = body_outcome(body_call(codelet->key.cpu, run->task, run->buffers, run->venue),
                              run->task, run->venue);
    return 0;
}

/* A simulated stream reaches the task. Its streams run tasks in dependency order, so the outcome
 * can be recorded on the spot, and a successor that is already issued is skipped. */
static int call_later(void *context) {
    struct task *task = context;
    struct device *device = task->extra.device;
    struct engine *engine = &engines[device->index];
    const struct venue *venue = &engine->tracks[task->extra.stamp.stream - device->streams].venue;
    if (device_is_lost(device))
        return 0;
    struct cause *cause = event_failure_before(task);
    data_inherit_poison(task->operands, task->operand_count, &cause);
    if (!cause) {
        struct buffers buffers;
        cause = buffers_open(&buffers, task, device);
        if (!cause)
            cause = body_outcome(body_call(task->codelet->key.cpu, task, buffers.at, venue), task,
                                 venue);
        buffers_close(&buffers);
    }
    lock_take(&engine->lock);
    if (device_is_lost(device)) {
        cause_drop(cause);
    } else {
        task->extra.cause = cause;
        task_record(task);
    }
    lock_drop(&engine->lock);
    return 0;
}

/* Fails only if the device did. */
static rigel_status launch(struct device_run *run, int (*call)(void *), void *context,
                           struct cause **cause) {
    struct device *device = run->engine->device;
    struct task *task = run->task;
    struct launch launch = {&task->codelet->cuda, call, context, task->extra.timed};
    rigel_status status =
        device->driver->launch(run->venue->stream, task->extra.stamp.ticket, &launch);
    if (status == RIGEL_EDEVICE || (!status && !run->result))
        return status;
    /* After a fault every CUDA call fails, so the body may be only the messenger. */
    struct text why;
    text_clear(&why);
    text_add(&why, "%s", status_message());
    if (device->driver->probe(device))
        return RIGEL_EDEVICE;
    status_show(why.chars);
    *cause = status ? cause_new(status, "%s was refused on %s: %s", task_label(task).chars,
                                run->venue->name, why.chars)
                    : body_outcome(run->result, task, run->venue);
    return RIGEL_OK;
}

static rigel_status run_to_the_end(void *context, const rigel_buffer *buffers,
                                   struct cause **cause) {
    struct device_run *run = context;
    struct device *device = run->engine->device;
    run->buffers = buffers;
    run->cause = NULL;
    rigel_status status = launch(run, call_now, run, cause);
    if (!status)
        status = device->driver->finish(device);
    if (!*cause)
        *cause = run->cause;
    return status;
}

static rigel_status run_body(struct device_run *run, struct cause **cause) {
    struct device *device = run->engine->device;
    bool checked = settings.checks & (CHECK_SYNC | CHECK_DATA);
    if (device->driver->runs_cpu_bodies && !checked)
        return launch(run, call_later, run->task, cause);

    struct buffers buffers;
    rigel_status status = RIGEL_OK;
    *cause = buffers_open(&buffers, run->task, device);
    run->buffers = buffers.at;
    if (!*cause && (settings.checks & CHECK_DATA))
        status = checks_run(run->task, buffers.at,
                            &(struct runner){run->venue, run_to_the_end, run}, cause);
    else if (!*cause)
        status =
            checked ? run_to_the_end(run, buffers.at, cause) : launch(run, call_now, run, cause);
    buffers_close(&buffers);
    return status;
}

static rigel_status order_stream(struct engine *engine, struct stream *stream) {
    struct device *device = engine->device;
    if (settings.checks & (CHECK_SYNC | CHECK_DATA)) {
        rigel_status status = device->driver->finish(device);
        lock_take(&engine->lock);
        engine->launched = !status;
        lock_drop(&engine->lock);
        return status;
    }
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < device->stream_count; i++)
        if (&device->streams[i] != stream && !stamp_is_reached(awaited(engine, i)))
            status = device->driver->wait(stream, &device->streams[i], engine->waits[i]);
    return status;
}

void engine_issue(struct engine *engine, struct task *task) {
    assert_held(&engine->lock);
    struct device *device = engine->device;
    struct track *track = choose_track(engine, task);
    enter_track(engine, track, task);
    engine->launching = task;
    engine->launched = !(settings.checks & (CHECK_SYNC | CHECK_DATA));
    lock_drop(&engine->lock);

    struct device_run run = {.engine = engine, .task = task, .venue = &track->venue};
    struct cause *cause = NULL;
    rigel_status status = order_stream(engine, track->venue.stream);
    if (!status)
        status = run_body(&run, &cause);
    if (!status)
        status = device->driver->mark(track->venue.stream, task->extra.stamp.ticket);
    if (status)
        engine_fault(engine);

    /* A task that failed keeps its successors until it retires, so that they find the poison. */
    struct task *ready = NULL;
    lock_take(&engine->lock);
    engine->launching = NULL;
    if (device_is_lost(device))
        cause_drop(cause);
    else if (cause)
        task->extra.cause = cause;
    else
        ready = order_release(task);
    lock_drop(&engine->lock);
    dispatch(ready);
}
