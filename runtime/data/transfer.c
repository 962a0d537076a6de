#include "data/transfer.h"

#include "base/arena.h"
#include "data/memory.h"

#include <stdlib.h>

enum {
    LONGEST_WALK = 256,   /* queue entries that an insertion by priority passes at most */
    BATCH_BYTES = 1 << 20 /* small copies share one wait; a large one goes alone */
};

/* The transfers that wait for one lane. Data lock, except for `wakeup` and `nanos_per_byte`. */
struct queue {
    struct replica *first, *last;
    struct event_count wakeup;
    const struct handle *current; /* the first of the batch under way */
    struct lane_report report;
    _Atomic double nanos_per_byte;
};

#define COPY_LATENCY (10 * MICROSECOND)
#define FIRST_NANOS_PER_BYTE 0.04 /* 25 GB/s, until a copy has been timed */

static struct queue (*queues)[LANE_COUNT];
static _Atomic enum peer_path *paths;

rigel_status transfers_open(void) {
    rigel_status status = ARENA_ALLOC(queues, devices.count);
    return status ? status : ARENA_ALLOC(paths, devices.count * devices.count);
}

_Atomic enum peer_path *transfer_path(const struct device *device, const struct device *peer) {
    return &paths[device->index * devices.count + peer->index];
}

nanos transfer_estimate(const struct device *device, enum lane lane, size_t bytes) {
    double rate = load_relaxed(&queues[device->index][lane].nanos_per_byte);
    if (rate == 0)
        rate = load_relaxed(&queues[device->index][LANE_IN].nanos_per_byte);
    return bytes ? COPY_LATENCY + (nanos)((double)bytes * (rate > 0 ? rate : FIRST_NANOS_PER_BYTE))
                 : 0;
}

struct event_count *transfer_wakeup(const struct device *device, enum lane lane) {
    return &queues[device->index][lane].wakeup;
}

rigel_status handle_allocate_host(struct handle *handle) {
    assert_held(&data_lock);
    size_t bytes = shape_bytes(&handle->host);
    if (handle->host.ptr || posix_memalign(&handle->host.ptr, CACHE_LINE, MAX(bytes, 1)) == 0)
        return RIGEL_OK;
    return fail(RIGEL_ENOMEM, "out of host memory for the %s of %s", bytes_of(bytes).chars,
                handle_label(handle).chars);
}

/* Inserts by priority, and among equals last. If the place is not found within a short walk, the
 * transfer goes to the end. */
static void enqueue(struct queue *queue, struct replica *target, int priority) {
    target->handle->replica_set->transfer_priority = priority;
    struct replica **link = queue->first ? &queue->last->next_transfer : &queue->first;
    if (queue->first && queue->last->handle->replica_set->transfer_priority < priority) {
        link = &queue->first;
        for (int step = 0; *link && (*link)->handle->replica_set->transfer_priority >= priority;
             step++)
            link = step < LONGEST_WALK ? &(*link)->next_transfer : &queue->last->next_transfer;
    }
    target->next_transfer = *link;
    *link = target;
    if (!target->next_transfer)
        queue->last = target;
}

static void start(struct replica *target, struct replica *source, int priority) {
    target->source = source;
    target->outdated = false;
    target->pins++;
    source->pins++;
    target->handle->replica_set->transfers++;

    struct queue *queue = target->device ? &queues[target->device->index][LANE_IN]
                                         : &queues[source->device->index][LANE_OUT];
    enqueue(queue, target, priority);
    event_count_notify(&queue->wakeup);
}

static struct replica *valid_on_a_device(const struct handle *handle) {
    for (int i = 0; handle->replica_set && i < devices.count; i++)
        if (handle->replica_set->replicas[i].valid)
            return &handle->replica_set->replicas[i];
    return NULL;
}

rigel_status transfer_fetch(struct replica *target, int priority) {
    assert_held(&data_lock);
    struct handle *handle = target->handle;
    if (target->valid || target->source)
        return RIGEL_OK;
    if (handle->home.valid) {
        start(target, &handle->home, priority);
        return RIGEL_OK;
    }
    struct replica *source = valid_on_a_device(handle);
    if (!source)
        return fail(RIGEL_EINVAL,
                    "%s has no contents: the write that should have come first was withdrawn, or "
                    "has not run",
                    handle_label(handle).chars);
    if (target->device && target->device->driver == source->device->driver &&
        !handle_custom(handle) &&
        load_relaxed(transfer_path(target->device, source->device)) != PATH_THROUGH_HOST) {
        start(target, source, priority);
        return RIGEL_OK;
    }
    if (handle->home.source)
        return RIGEL_OK;
    rigel_status status = handle_allocate_host(handle);
    if (!status)
        start(&handle->home, source, priority);
    return status;
}

void transfer_deliver(struct handle *handle, rigel_buffer result, struct stamp writer) {
    const struct device *device = writer.stream->device;
    LOCK_SCOPE(&data_lock);
    const struct replica_set *set = handle->replica_set;
    if (set->writer.stream != writer.stream || set->writer.ticket != writer.ticket ||
        !handle_replica(handle, device)->valid || set->transfers || handle->poison ||
        handle_allocate_host(handle))
        return;
    struct copy copy = shape_copy(&handle->host, true, &result, true);
    copy_on_host(&copy);
    handle->home.valid = true;
    queues[device->index][LANE_OUT].report.copies++;
    queues[device->index][LANE_OUT].report.bytes += shape_bytes(&result);
}

bool transfer_take(const struct device *device, enum lane lane, struct batch *batch) {
    struct queue *queue = &queues[device->index][lane];
    batch->count = batch->bytes = 0;
    batch->peer = NULL;
    LOCK_SCOPE(&data_lock);
    for (struct replica *target;
         (target = queue->first) && batch->count < BATCH_MOST && !batch->peer;) {
        size_t bytes = handle_bytes(target->handle);
        struct device *peer = target->device ? target->source->device : NULL;
        if (batch->count > 0 && (peer || batch->bytes + bytes > BATCH_BYTES))
            break;
        queue->first = target->next_transfer;
        batch->peer = peer;
        batch->targets[batch->count++] = target;
        batch->bytes += bytes;
    }
    if (batch->count) {
        queue->current = batch->targets[0]->handle;
        queue->report.busy_since = clock_now();
    }
    return batch->count > 0;
}

static struct parked *end_one(struct replica *target, bool copied, struct parked *woken) {
    struct replica_set *set = target->handle->replica_set;
    target->valid =
        copied && !target->outdated && !(target->device && device_is_lost(target->device));
    memory_unpin(target->source);
    memory_unpin(target);
    target->source = NULL;
    set->transfers--;
    for (struct parked *parked; (parked = set->parked);) {
        set->parked = parked->next;
        parked->next = woken;
        woken = parked;
    }
    return woken;
}

struct parked *transfer_end(const struct device *device, enum lane lane, const struct batch *batch,
                            bool copied, nanos time) {
    struct queue *queue = &queues[device->index][lane];
    struct parked *woken = NULL;
    /* Only large batches tell the rate, since latency dominates small ones. The running mean counts
     * a sample as at most twice the old rate, so that one stall does not spoil it. */
    if (copied && !batch->peer && batch->bytes >= BATCH_BYTES / 4) {
        double old = load_relaxed(&queue->nanos_per_byte),
               rate = (double)time / (double)batch->bytes;
        store_relaxed(&queue->nanos_per_byte,
                      old > 0 ? old + (MIN(rate, 2 * old) - old) / 4 : rate);
    }
    LOCK_SCOPE(&data_lock);
    for (size_t i = batch->count; i-- > 0;)
        woken = end_one(batch->targets[i], copied, woken);
    if (copied) {
        queue->report.copies += batch->count;
        queue->report.bytes += batch->bytes;
        queue->report.time += time;
    }
    queue->report.busy_since = 0;
    queue->current = NULL;
    return woken;
}

struct lane_report transfer_report(const struct device *device, enum lane lane) {
    const struct queue *queue = &queues[device->index][lane];
    LOCK_SCOPE(&data_lock);
    struct lane_report report = queue->report;
    if (queue->current)
        report.current = handle_label(queue->current);
    return report;
}
