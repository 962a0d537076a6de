/* Device memory: which replicas have a block, and which give theirs up. The driver is never called
 * under the data lock, and only by the device's own thread unless it says otherwise. */
#ifndef RIGEL_DATA_MEMORY_H
#define RIGEL_DATA_MEMORY_H

#include "data/handle.h"

/* The lists of the replicas that have a block. The search for a victim sets aside the pinned ones
 * that it meets, so that it need not walk past them again. */
enum replica_list {
    BY_RECENCY, /* least recently used first */
    SET_ASIDE,  /* until it is unpinned */
    LEAVING,    /* likewise, and it is being written back to make room */
    REPLICA_LISTS
};

/* One device's memory. Data lock, though the atomic fields may be read without it. */
struct memory {
    struct list lists[REPLICA_LISTS];
    size_t set_aside_bytes; /* on the last two lists */
    struct block *spares;   /* blocks that no replica has, kept for reuse */
    _Atomic size_t spare_count;
    size_t spare_bytes;
    size_t used; /* spares included */
    uint64_t allocations;

    size_t pooled;             /* freed to the driver, whose pool may still have it */
    size_t largest_given_back; /* the largest block that the last memory_give_back freed */
    bool is_cycling;           /* a block of that size has been wanted again */
    _Atomic nanos stale_at;    /* 0 unless there is something to give back */

    /* After the driver refused: what Rigel held then, and until when that is the limit. */
    size_t squeezed_to;
    nanos squeezed_until;

    atomic_bool is_tight;     /* evictions are near, so next uses are worth knowing */
    _Atomic uint64_t changes; /* counts what could let a reservation succeed */
};

extern struct memory *memories; /* by device */

static inline struct memory *memory_of(const struct device *device) {
    return &memories[device->index];
}

/* The blocks that a task still lacks, or the first of them. */
struct shortage {
    size_t count;
    size_t bytes[16];
};

rigel_status memories_open(void);

/* These need the data lock. */

rigel_status memory_adopt(struct replica *replica); /* which lies in the program's own buffer */
/* Gives the replica a spare block of exactly that size, if there is one. */
bool memory_reuse_spare(struct replica *replica, size_t bytes);
void memory_move_to(struct replica *replica, enum replica_list list, bool is_last);
void memory_pin(struct replica *replica); /* which has a block on a device, and is now its newest */
void memory_unpin(struct replica *replica);
void memory_drop_pin(struct replica *replica); /* the same, but it does not count as a change */
void memory_give_up(struct replica *replica);  /* its block, if it has one */
/* Iterates over those that have a block, from NULL to NULL. */
struct replica *memory_next_replica(const struct device *device, const struct replica *replica);
#define EACH_REPLICA(replica, device) \
    for (struct replica * (replica) = NULL; ((replica) = memory_next_replica(device, replica));)

/* Running out of memory is not a failure here: the next reservation evicts more, or gives up. */
rigel_status memory_grow(struct device *device, const struct shortage *shortage);

/* Frees the spare blocks beyond those kept for reuse, or all of them. */
void memory_trim(struct device *device, bool all);

/* Gives the system the free memory beyond a small reserve, so that the program can use it. If the
 * same size has just been wanted again, as in a loop, it stays in the driver's pool, which
 * cudaMalloc can take from, until it is stale. For any thread that has entered the device. */
void memory_give_back(struct device *device);
/* The same for all devices, as a program thread returns from a wait. No lock held. */
void memories_give_back(void);
/* Until free memory has lain unused for so long that the engine should give it back; or FOREVER. */
nanos memory_time_until_stale(const struct device *device);
/* For rigel_alloc_on_device and its free, on a thread that has entered the device. The spares make
 * way. */
rigel_status memory_allocate(struct device *device, size_t bytes, void **ptr);
void memory_free_outside(struct device *device, void *ptr);

void memory_describe(const struct device *device, rigel_device_info *info);

#endif
