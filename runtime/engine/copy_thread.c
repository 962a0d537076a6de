#include "engine/copy_thread.h"

#include "data/replica.h"
#include "data/transfer.h"
#include "device/host.h"
#include "engine/engine.h"
#include "engine/peers.h"
#include "profile/observe.h"
#include "sched/dispatch.h"

#define SPIN_TIME (100 * MICROSECOND)

struct copying {
    const struct transfer *transfer;
    struct device *device;
    enum lane lane;
    size_t bytes;
    struct cause *cause;
    rigel_status status;
};

static void queue_copy(void *arg) {
    struct copying *copy = arg;
    copy->status =
        replica_copy(copy->transfer, copy->device, copy->lane, &copy->bytes, &copy->cause);
}

/* A custom layout runs the program's code, whose failure poisons the handle. */
static rigel_status start_copy(struct device *device, enum lane lane,
                               const struct transfer *transfer, size_t *bytes) {
    struct copying copy = {.transfer = transfer, .device = device, .lane = lane};
    if (!thread_survive(queue_copy, &copy))
        copy.cause = cause_new(
            RIGEL_ETASK, "a function of the layout of %s called pthread_exit instead of returning",
            handle_label(transfer->handle).chars);
    if (copy.cause && !copy.status)
        data_poison(transfer->handle, copy.cause);
    cause_drop(copy.cause);
    *bytes += copy.bytes;
    return copy.status;
}

/* Makes the batch's copies and waits for them. Corrects its bytes to those that moved. */
static rigel_status perform(struct device *device, enum lane lane, struct batch *batch) {
    rigel_status status = RIGEL_OK;
    batch->bytes = 0;
    for (size_t i = 0; !status && i < batch->count; i++)
        status = start_copy(device, lane, batch->transfers[i], &batch->bytes);
    if (!status)
        return device->driver->drain(device, lane);
    struct phrase reason = phrase_of("%s", status_message());
    device->driver->drain(device, lane); /* the earlier copies still touch host memory */
    return fail(status, "%s", reason.chars);
}

static bool has_direct_path(struct device *device, struct device *peer) {
    _Atomic enum peer_path *path = transfer_path(device, peer);
    /* The peer's own test may distrust the pair meanwhile, and that must stand. */
    if (atomic_load(path) == PATH_UNTESTED)
        atomic_compare_exchange_strong(path, &(enum peer_path){PATH_UNTESTED},
                                       peers_test(device, peer) ? PATH_DIRECT : PATH_THROUGH_HOST);
    return atomic_load(path) == PATH_DIRECT;
}

/* Asks the device thread to give the device up, and waits until it has. If the tasks that wait for
 * the copy were woken before that, they would only ask for it again. */
static void report_failure(struct engine *engine) {
    struct device *device = engine->device;
    lock_take(&engine->ready->lock);
    engine->copy_failure = phrase_of("%s", status_message());
    lock_drop(&engine->ready->lock);
    atomic_store(&device->suspect, true);
    event_count_notify(&device->wakeup);
    while (!device_is_lost(device) && !atomic_load(&engine->stopping))
        clock_sleep(200 * MICROSECOND);
}

/* Whether all the sources were saved to host memory at exit: see data/rescue.h. */
static bool is_rescued(const struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->transfers[i]->source->block->is_rescued)
            return false;
    return true;
}

static void move_batch(const struct copy_thread *self, struct batch *batch) {
    struct device *device = self->engine->device;
    bool possible =
        (!device_is_lost(device) ||
         (device_is_evacuated(device) && self->lane == LANE_OUT && is_rescued(batch))) &&
        (!batch->peer || (!device_is_lost(batch->peer) && has_direct_path(device, batch->peer)));
    if (possible && observer.is_on)
        observe_begin_copy(device, self->lane, batch);
    nanos start = clock_now();
    bool copied = possible && perform(device, self->lane, batch) == RIGEL_OK;
    if (possible && observer.is_on)
        observe_end_copy(device, self->lane, batch, copied ? NULL : status_message());
    /* Either end may be at fault. Going through the host shows which. */
    if (possible && !copied && batch->peer)
        atomic_store(transfer_path(device, batch->peer), PATH_THROUGH_HOST);
    else if (possible && !copied)
        report_failure(self->engine);
    dispatch_parked(transfer_end(device, self->lane, batch, copied, clock_now() - start));
    event_count_notify(&device->wakeup); /* it may be waiting for the memory */
}

void copy_thread_main(void *arg) {
    const struct copy_thread *self = arg;
    struct device *device = self->engine->device;
    struct event_count *wakeup = transfer_wakeup(device, self->lane);
    host_place_near(device);
    this_thread.copies_for = device;
    this_thread.lane = (int)self->lane;
    if (device_make_current(device))
        report_failure(self->engine);
    for (bool stopping = false; !stopping;) {
        struct batch batch;
        uint32_t epoch = event_count_prepare(wakeup);
        bool has_work = transfer_take(device, self->lane, &batch);
        stopping = !has_work && atomic_load(&self->engine->stopping);
        if (!has_work && !stopping)
            event_count_wait(wakeup, epoch, SPIN_TIME, FOREVER);
        event_count_finish(wakeup);
        if (has_work)
            move_batch(self, &batch);
    }
}
