/* A launch empties the caches, after which the books cost several times as much. So brief tasks on
 * one stream are all issued first, and then launched as a lot when their ticket is due. */
#include "sched/engine.h"

#include "sched/dispatch.h"
#include "sched/observe.h"

/* A bare host function may defer its task's end, which must then still have its successors. */
bool engine_may_put_off(const struct engine *engine, const struct track *track,
                        const struct task *task) {
    for (int i = 0; i < engine->device->stream_count; i++)
        if (engine->waits[i] && &engine->tracks[i] != track &&
            !stamp_is_reached((struct stamp){&engine->device->streams[i], engine->waits[i]}))
            return false;
    return (!engine->lot || track == engine->last_track) && !observer.is_on &&
           !task->extra.after_count && !task->codelet->cuda.host_function;
}

void engine_put_off(struct engine *engine, struct track *track, struct task *task) {
    engine_enter_track(engine, track, task);
    engine->lot = engine->lot ? engine->lot : task;
    struct task *ready = task_release(task);
    if (ready)
        engine_prefetch_successor(ready);
    lock_drop(&engine->lock);
    dispatch(ready);
    if (tickets_after_launch(engine, track, true))
        engine_fault(engine);
}

static bool has_access(const struct task *task, const struct handle *handle, unsigned mode) {
    for (size_t i = 0; i < task->operand_count; i++)
        if (task->operands[i].handle == handle && (task->operands[i].mode & mode))
            return true;
    return false;
}

/* The failure of an earlier task of the lot whose output this one would read, or NULL. Lock held.
 */
static struct cause *failure_among(const struct task *failed, const struct task *task) {
    for (size_t i = 0; i < task->operand_count; i++) {
        const struct task *writer = NULL;
        for (const struct task *earlier = failed; earlier != task;
             earlier = earlier->extra.next_issued)
            writer = has_access(earlier, task->operands[i].handle, RIGEL_WRITE) ? earlier : writer;
        if (writer && writer->extra.cause && (task->operands[i].mode & RIGEL_READ))
            return cause_keep(writer->extra.cause);
    }
    return NULL;
}

static void set_launching(struct engine *engine, struct task *task) {
    lock_take(&engine->lock);
    engine->launching = task;
    engine->launched = true;
    lock_drop(&engine->lock);
}

/* A simulated stream records each outcome as it gets there, so this one must not be left for later.
 */
static rigel_status note_failure(struct engine *engine, struct task *task, struct cause *cause) {
    struct device *device = engine->device;
    rigel_status status =
        device->driver->runs_cpu_bodies ? device->driver->finish(device) : RIGEL_OK;
    lock_take(&engine->lock);
    engine->halt = task->extra.stamp;
    if (device_is_lost(device))
        cause_drop(cause);
    else
        task->extra.cause = cause;
    if (!device_is_lost(device) && device->driver->runs_cpu_bodies)
        task_record(task);
    lock_drop(&engine->lock);
    return status;
}

/* A task that fails has released its successors already. So those in the lot are skipped here, and
 * the others find the poison, since the engine halts until it is recorded. */
rigel_status engine_launch_lot(struct engine *engine) {
    struct track *track = engine->last_track;
    struct task *task = engine->lot, *failed = NULL;
    rigel_status status = RIGEL_OK;
    engine->lot = NULL;
    set_launching(engine, device_is_lost(engine->device) ? NULL : task);
    for (struct task *next; !status && task && !device_is_lost(engine->device); task = next) {
        struct cause *cause = NULL;
        lock_take(&engine->lock); /* the watchdog relinks the tasks if it gives the device up */
        next = task->extra.next_issued;
        if (unlikely(failed) && !device_is_lost(engine->device))
            cause = failure_among(failed, task);
        lock_drop(&engine->lock);
        if (likely(!cause))
            status = engine_call_body(engine, track, task, &cause);
        if (likely(!cause))
            continue;
        failed = failed ? failed : task;
        rigel_status drained = note_failure(engine, task, cause);
        status = status ? status : drained;
    }
    set_launching(engine, NULL);
    return status;
}
