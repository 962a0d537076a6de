/* The thread that performs one lane's copies. A copy from pageable memory blocks its caller, so it
 * cannot be the engine's: this is what lets every copy overlap kernels. */
#include "sched/engine.h"

#include "data/transfer.h"
#include "device/host.h"
#include "sched/dispatch.h"

#define SPIN_TIME (100 * MICROSECOND)

static rigel_status perform(struct device *device, enum lane lane, const struct batch *batch) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < batch->count; i++)
        status = device->driver->copy(device, lane, &batch->copies[i]);
    if (!status)
        return device->driver->drain(device, lane);
    struct phrase reason = phrase_of("%s", status_message());
    device->driver->drain(device, lane); /* the earlier copies still touch host memory */
    return fail(status, "%s", reason.chars);
}

/* Whoever waits for the copy would only ask again, so they are not woken before the device is lost.
 */
static void report_failure(struct engine *engine) {
    struct device *device = engine->device;
    lock_take(&engine->lock);
    engine->copy_failure = phrase_of("%s", status_message());
    lock_drop(&engine->lock);
    atomic_store(&device->suspect, true);
    bell_ring(&device->bell);
    while (!device_is_lost(device))
        clock_sleep(200 * MICROSECOND);
}

void mover_main(void *arg) {
    const struct mover *mover = arg;
    struct device *device = mover->engine->device;
    struct bell *bell = transfer_bell(device, mover->lane);
    host_place_near(device);
    if (device->driver->attach(device))
        report_failure(mover->engine);
    for (bool stopping = false; !stopping;) {
        struct batch batch;
        uint32_t token = bell_listen(bell);
        bool has_work = transfer_take(device, mover->lane, &batch);
        stopping = !has_work && atomic_load(&mover->engine->stopping);
        if (!has_work && !stopping)
            bell_sleep(bell, token, SPIN_TIME, FOREVER);
        bell_leave(bell);
        if (!has_work)
            continue;

        bool copied = !device_is_lost(device) && perform(device, mover->lane, &batch) == RIGEL_OK;
        if (!copied && !device_is_lost(device))
            report_failure(mover->engine);
        dispatch_parked(transfer_end(device, mover->lane, &batch, copied));
        bell_ring(&device->bell); /* it may be waiting for the memory */
    }
}
