/* Device memory: the blocks that replicas have, the spare ones kept for reuse, and their return to
 * the driver. The driver is never called under the data lock, and only by the device thread unless
 * a function says otherwise.
 *
 * The host has such a memory too, for its blocks that can go to a disk (host_blocks.h). It uses the
 * lists, the pins and `changes`. */
#ifndef RIGEL_DATA_MEMORY_H
#define RIGEL_DATA_MEMORY_H

#include "data/handle.h"

/* The lists of the replicas that have a block. The search for a victim sets aside the pinned ones
 * that it meets, so that it need not walk past them again. */
enum replica_list {
    BY_RECENCY, /* least recently used first */
    SET_ASIDE,  /* pinned; goes back to BY_RECENCY when it is unpinned */
    LEAVING,    /* likewise, and it is being written back to make room */
    UNSAVED,    /* likewise, on the host: the disk has refused it */
    REPLICA_LISTS
};

/* One device's memory. Data lock, though the atomic fields may be read without it. */
struct memory {
    struct list lists[REPLICA_LISTS];
    size_t set_aside_bytes; /* on all lists but the first */
    struct block *spares;   /* blocks that no replica has, kept for reuse */
    _Atomic size_t spare_count;
    size_t spare_bytes;
    size_t used; /* bytes in blocks, spares included */
    uint64_t allocations;

    size_t pooled;             /* bytes freed to the driver, whose pool may still have them */
    size_t largest_given_back; /* the largest block that the last memory_give_back freed */
    bool is_cycling;           /* a block of that size has been wanted again */
    bool has_freed_outside;    /* memory of an unknown size: see memory_free_outside */
    _Atomic nanos stale_at;    /* when unused memory is due to be given back; 0 if there is none */

    /* After the driver refused an allocation, or another allocator asked for room, the bytes that
     * Rigel held then serve as the limit, until this time. */
    size_t squeezed_to;
    nanos squeezed_until;
    bool was_refused; /* it is the former, so a task that needs more may have to fail */

    atomic_bool is_tight; /* evictions are near, so next uses are worth knowing */
    /* Counts the unpins and frees that could let a reservation succeed. It is written under the
     * data lock. engine/claim.c loads it before a claim, and repeats a claim that found no room
     * once the count differs, so no change in between is missed. */
    _Atomic uint64_t changes;
};

extern struct memory *memories; /* by device, and then the host's */

extern void (*_Atomic shortage_hook)(int device); /* see rigel_set_shortage_hook */

/* NULL is the host. */
static inline struct memory *memory_of(const struct device *device) {
    return &memories[device ? device->index : devices.count];
}

/* The sizes of the blocks that a task still lacks, or of as many of them as fit. */
struct shortage {
    size_t count;
    size_t bytes[16];
};

rigel_status memories_open(void);

/* These need the data lock. */

/* Gives a replica that lies in the program's own buffer a block, which stays pinned. */
rigel_status memory_adopt(struct replica *replica);
/* Gives the replica a spare block of exactly that size, if there is one. */
bool memory_reuse_spare(struct replica *replica, size_t bytes);
/* Adds a replica that has just got a block, as the most recently used; or takes it off its list. */
void memory_list(struct replica *replica);
void memory_unlist(struct replica *replica);
void memory_move_to(struct replica *replica, enum replica_list list, bool is_last);
/* Pins a replica that has a block on a device, and makes it the most recently used. */
void memory_pin(struct replica *replica);
void memory_unpin(struct replica *replica);
void memory_drop_pin(struct replica *replica); /* as memory_unpin, but leaves `changes` alone */
void memory_give_up(struct replica *replica);  /* takes away the replica's block, if it has one */
/* Makes `bytes` the limit for a while. */
void memory_squeeze(struct memory *memory, size_t bytes, bool was_refused);
/* Iterates over the replicas that have a block, from NULL to NULL. */
struct replica *memory_next_replica(const struct device *device, const struct replica *replica);
#define EACH_REPLICA(replica, device) \
    for (struct replica * (replica) = NULL; ((replica) = memory_next_replica(device, replica));)

/* Allocates the missing blocks, as spares for the next reservation. Running out of memory is not a
 * failure here: that reservation evicts more, or gives up. No lock held, here and below. */
rigel_status memory_grow(struct device *device, const struct shortage *shortage);

/* Frees the spare blocks beyond those kept for reuse, or all of them. */
void memory_trim(struct device *device, bool all);

/* Gives the system the free memory beyond a small reserve, so that the program can use it. If the
 * same size has just been wanted again, as in a loop, it stays in the driver's pool, which
 * cudaMalloc can take from, until it is stale. For any thread that has entered the device. */
void memory_give_back(struct device *device);
/* Calls memory_give_back for all devices, as a program thread returns from a wait. */
void memories_give_back(void);
/* The time until free memory has lain unused for so long that the device thread should give it
 * back; or FOREVER. */
nanos memory_time_until_stale(const struct device *device);
/* For rigel_alloc_on_device and its free, on a thread that has entered the device. If memory is
 * short, the spare blocks are freed first, and then the shortage hook is called. */
rigel_status memory_allocate(struct device *device, size_t bytes, void **ptr);
void memory_free_outside(struct device *device, void *ptr);

void memory_describe(const struct device *device, rigel_device_info *info);

#endif
