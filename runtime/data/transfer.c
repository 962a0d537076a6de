#include "data/transfer.h"

#include "base/arena.h"
#include "data/host_claims.h"
#include "data/regions.h"

#include <stdlib.h>

enum {
    LONGEST_WALK = 256,   /* queue entries that an insertion by priority passes at most */
    BATCH_BYTES = 1 << 20 /* small copies share one wait; a large one goes alone */
};

/* The transfers that wait for one lane. Data lock, except for `wakeup` and `nanos_per_byte`. */
struct queue {
    struct transfer *first, *last;
    struct event_count wakeup;
    const struct handle *current; /* the first of the batch under way */
    struct lane_report report;
    _Atomic double nanos_per_byte;
};

#define COPY_LATENCY (10 * MICROSECOND)
/* Those who wait for a refused transfer ask for it again, and must then be told. */
#define REFUSAL_TIME (200 * MILLISECOND)
#define FIRST_NANOS_PER_BYTE 0.04 /* 25 GB/s, until a copy has been timed */

static struct queue (*queues)[LANE_COUNT];
static _Atomic enum peer_path *paths;
static struct transfer *suspended;    /* of all handles; data lock */
static struct event_count batch_ends; /* for transfers_await */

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

/* Inserts by priority, and among equals last. If the place is not found within a short walk, the
 * transfer goes to the end. */
static void enqueue(struct transfer *transfer) {
    const struct device *to = transfer->target->device;
    struct queue *queue =
        to ? &queues[to->index][LANE_IN] : &queues[transfer->source->device->index][LANE_OUT];
    struct transfer **link = queue->first ? &queue->last->next : &queue->first;
    if (queue->first && queue->last->priority < transfer->priority) {
        link = &queue->first;
        for (int step = 0; *link && (*link)->priority >= transfer->priority; step++)
            link = step < LONGEST_WALK ? &(*link)->next : &queue->last->next;
    }
    transfer->next = *link;
    *link = transfer;
    if (!transfer->next)
        queue->last = transfer;
    event_count_notify(&queue->wakeup);
}

static void enqueue_or_suspend(struct transfer *transfer) {
    if (unlikely(transfer->handle->replica_set->suspensions)) {
        transfer->next = suspended;
        suspended = transfer;
    } else {
        enqueue(transfer);
    }
}

static void forget(struct transfer *transfer) {
    transfer->target = NULL;
    if (transfer != &transfer->handle->replica_set->spare)
        free(transfer);
}

static rigel_status claim_host(struct transfer *transfer) {
    struct handle *handle = transfer->handle;
    const struct replica_set *set = handle->replica_set;
    if ((transfer->target->device && transfer->source->device) || !handle_needs_host_claim(handle))
        return RIGEL_OK;
    struct host_claim *claim = host_claim_new(1);
    if (!claim)
        return RIGEL_ENOMEM;
    struct host_need *need = &claim->needs[claim->count++];
    *need = host_need_of(handle, &transfer->box);
    need->writes = !transfer->target->device;
    need->overwrites = need->writes && handle_can_be_overwritten(handle);
    claim->transfer = transfer;
    rigel_status status = host_claim_make(claim, !set->refusal || clock_now() > set->refused_until);
    transfer->host_claim = status ? NULL : claim;
    return status == RIGEL_EBUSY
               ? fail(cause_status(set->refusal), "%s", cause_message(set->refusal))
               : status;
}

rigel_status transfer_start(struct transfer wanted, struct transfer **started) {
    assert_held(&data_lock);
    struct replica *target = wanted.target, *source = wanted.source;
    if ((!target->device && handle_allocate_host(target->handle)) ||
        handle_open_replicas(wanted.handle))
        return RIGEL_ENOMEM;
    struct transfer *spare = &wanted.handle->replica_set->spare;
    struct transfer *transfer = spare->target ? malloc(sizeof *transfer) : spare;
    if (!transfer)
        return fail(RIGEL_ENOMEM, "out of host memory to copy %s",
                    handle_label(wanted.handle).chars);
    *transfer = wanted;
    rigel_status status = claim_host(transfer);
    if (status) {
        forget(transfer);
        return status;
    }
    target->pins++;
    source->pins++;
    if (!target->device)
        source->block->leaving++;
    transfer->handle->replica_set->transfers++;
    if (!transfer->host_claim || transfer->host_claim->state == ROOM_IN_USE)
        enqueue_or_suspend(transfer);
    *started = transfer;
    return RIGEL_OK;
}

rigel_status transfers_suspend(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    rigel_status status = handle_open_replicas(handle);
    if (!status)
        handle->replica_set->suspensions++;
    return status;
}

static bool has_only_suspended(const struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    unsigned others = handle->replica_set->transfers;
    for (const struct transfer *at = suspended; others && at; at = at->next)
        others -= at->handle == handle;
    return others == 0;
}

void transfers_await(const struct handle *handle) {
    assert_no_lock_held();
    while (!has_only_suspended(handle))
        WAIT_UNLESS(has_only_suspended(handle), &batch_ends, 0, SECOND);
}

/* Queues the suspended transfers of one handle, or of all for NULL. */
static void queue_suspended(const struct handle *handle) {
    assert_held(&data_lock);
    for (struct transfer **link = &suspended, *transfer; (transfer = *link);) {
        if (handle && transfer->handle != handle) {
            link = &transfer->next;
            continue;
        }
        *link = transfer->next;
        enqueue(transfer);
    }
}

rigel_status transfers_resume(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    if (!handle->replica_set || !handle->replica_set->suspensions)
        return fail(RIGEL_EINVAL, "the copies of %s are not suspended", handle_label(handle).chars);
    if (--handle->replica_set->suspensions == 0)
        queue_suspended(handle);
    return RIGEL_OK;
}

void transfers_queue_suspended(void) {
    queue_suspended(NULL);
}

bool transfer_is_direct(const struct replica *target, const struct replica *source) {
    return !target->device || !source->device || target->device == source->device ||
           (target->device->driver == source->device->driver && !handle_custom(target->handle) &&
            load_relaxed(transfer_path(target->device, source->device)) != PATH_THROUGH_HOST);
}

void transfer_deliver(struct handle *handle, rigel_buffer result, struct stamp writer) {
    const struct device *device = writer.stream->device;
    LOCK_SCOPE(&data_lock);
    const struct replica_set *set = handle->replica_set;
    if (set->writer.stream != writer.stream || set->writer.ticket != writer.ticket ||
        !handle_replica(handle, device)->valid || set->transfers || set->suspensions ||
        handle->poison || set->regions || handle_allocate_host(handle) || mapping_of(handle))
        return;
    host_claim_is_needless(&(struct operand){.handle = handle, .mode = RIGEL_WRITE}, 1, true);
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
    for (struct transfer *transfer;
         (transfer = queue->first) && batch->count < BATCH_MOST && !batch->peer;) {
        size_t bytes = handle_custom(transfer->handle) ? handle_bytes(transfer->handle)
                                                       : box_volume(&transfer->box);
        struct device *from = transfer->source->device, *peer = from == device ? NULL : from;
        if (batch->count > 0 && (peer || batch->bytes + bytes > BATCH_BYTES))
            break;
        queue->first = transfer->next;
        batch->peer = peer;
        batch->transfers[batch->count++] = transfer;
        batch->bytes += bytes;
    }
    if (batch->count) {
        queue->current = batch->transfers[0]->handle;
        queue->report.busy_since = clock_now();
    }
    return batch->count > 0;
}

static struct parked *end_one(struct transfer *transfer, bool copied, struct parked *woken) {
    struct replica_set *set = transfer->handle->replica_set;
    struct replica *target = transfer->target;
    bool is_filled = copied && !(target->device && device_is_lost(target->device));
    if (regions_of(transfer->handle))
        regions_arrive(transfer, is_filled);
    else
        target->valid = is_filled && !target->outdated;
    target->arriving = NULL;
    if (!target->device)
        transfer->source->block->leaving--;
    memory_unpin(transfer->source);
    memory_unpin(target);
    if (transfer->host_claim) {
        host_claim_modify(transfer->host_claim);
        host_claim_end(transfer->host_claim);
    }
    forget(transfer);
    set->transfers--;
    for (struct parked *parked; (parked = set->parked);) {
        set->parked = parked->next;
        parked->next = woken;
        woken = parked;
    }
    return woken;
}

struct parked *transfer_go_on(struct transfer *transfer, struct parked *woken) {
    assert_held(&data_lock);
    struct replica_set *set = transfer->handle->replica_set;
    struct cause *cause = transfer->host_claim->cause;
    event_count_notify(&batch_ends);
    if (!cause) {
        host_claim_use(transfer->host_claim);
        enqueue_or_suspend(transfer);
        return woken;
    }
    cause_collect(cause); /* whoever fails by it gets a cause of their own */
    cause_drop(set->refusal);
    set->refusal = cause_keep(cause);
    set->refused_until = clock_now() + REFUSAL_TIME;
    struct device *device =
        transfer->target->device ? transfer->target->device : transfer->source->device;
    woken = end_one(transfer, false, woken);
    event_count_notify(&device->wakeup); /* it may be waiting for the memory */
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
        woken = end_one(batch->transfers[i], copied, woken);
    if (copied) {
        queue->report.copies += batch->count;
        queue->report.bytes += batch->bytes;
        queue->report.time += time;
    }
    queue->report.busy_since = 0;
    queue->current = NULL;
    event_count_notify(&batch_ends);
    return woken;
}

bool transfer_lane_is_busy(const struct device *device, enum lane lane) {
    const struct queue *queue = &queues[device->index][lane];
    LOCK_SCOPE(&data_lock);
    return queue->first || queue->current;
}

struct lane_report transfer_report(const struct device *device, enum lane lane) {
    const struct queue *queue = &queues[device->index][lane];
    LOCK_SCOPE(&data_lock);
    struct lane_report report = queue->report;
    if (queue->current)
        report.current = handle_label(queue->current);
    return report;
}
