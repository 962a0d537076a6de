/* Copies between memories, queued by device and direction. Any thread may start a transfer, under
 * the data lock, and the copy thread of its lane performs it. A transfer starts only once the task
 * that wrote its source has retired, so a lane never waits on a kernel and never copies garbage. */
#ifndef RIGEL_DATA_TRANSFER_H
#define RIGEL_DATA_TRANSFER_H

#include "data/handle.h"

enum {
    BATCH_MOST = 32
};

/* The transfers that a copy thread performs in one go. Their replicas are pinned until
 * transfer_end. */
struct batch {
    size_t count, bytes;
    struct transfer *transfers[BATCH_MOST];
    struct device *peer; /* the source of a direct copy, which comes alone */
};

enum peer_path {
    PATH_UNTESTED,
    PATH_DIRECT,
    PATH_THROUGH_HOST
};

/* Whether copies from `peer` into `device` may be direct. The copy threads that fill either device
 * set it. */
_Atomic enum peer_path *transfer_path(const struct device *device, const struct device *peer);

/* How long a copy of that size should take on the lane, judging by its recent copies. */
nanos transfer_estimate(const struct device *device, enum lane lane, size_t bytes);

struct lane_report {
    uint64_t copies, bytes;
    nanos time;
    nanos busy_since;      /* 0 when idle */
    struct phrase current; /* the handle being copied */
};

rigel_status transfers_open(void);

/* Queues a transfer, and pins its replicas. The caller notes that the target is being filled. One
 * that needs room on the host, or data from the disk, is parked on its host claim first. Data lock.
 */
rigel_status transfer_start(struct transfer wanted, struct transfer **started);

/* Queues a transfer whose host claim has been answered, or ends it if that was a refusal. Returns
 * `woken`, with what was parked on the handle in that case. Data lock. */
struct parked *transfer_go_on(struct transfer *transfer, struct parked *woken);

/* For memory that is written outside the order: see rigel_suspend_copies. While a handle has a
 * suspension, its new transfers are put aside instead of queued. transfers_await waits for those
 * that were queued before, with no lock held. These three take the data lock. */
rigel_status transfers_suspend(struct handle *handle);
void transfers_await(const struct handle *handle);
rigel_status transfers_resume(struct handle *handle);

/* Queues all that are put aside, for an exit, after which nobody would resume them. Data lock. */
void transfers_queue_suspended(void);

/* Whether one transfer can go between those two; otherwise the data must pass through the host. */
bool transfer_is_direct(const struct replica *target, const struct replica *source);

/* Fills the host's replica from `result`, which is what the unretired task `writer` wrote; unless
 * that is no longer the handle's value. Takes the data lock. */
void transfer_deliver(struct handle *handle, rigel_buffer result, struct stamp writer);

/* For the lane's copy thread. transfer_end returns what was parked on the handles. */
struct event_count *transfer_wakeup(const struct device *device, enum lane lane);
bool transfer_take(const struct device *device, enum lane lane, struct batch *batch);
struct parked *transfer_end(const struct device *device, enum lane lane, const struct batch *batch,
                            bool copied, nanos time);

/* Whether the lane has a transfer queued or under way. Takes the data lock. */
bool transfer_lane_is_busy(const struct device *device, enum lane lane);

struct lane_report transfer_report(const struct device *device, enum lane lane);

#endif
