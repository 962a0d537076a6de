/* Finds room on a device for a task's operands, and chooses the replicas that must leave for that.
 * The device thread does so as it claims a task. All the operands are reserved at once or not at
 * all, so tasks cannot evict each other for ever. Apart from eviction_shed, this needs the data
 * lock, and does not call the driver. */
#ifndef RIGEL_DATA_EVICTION_H
#define RIGEL_DATA_EVICTION_H

#include "data/memory.h"
#include "data/validity.h"

enum reservation {
    RESERVED,      /* every operand has a pinned block */
    RESERVE_GROW,  /* call memory_grow with the shortage, and try again */
    RESERVE_LATER, /* try again when `changes` of struct memory moves */
    RESERVE_NEVER  /* with the reason as the message */
};

/* The unpinned replica that is best given up, on a device or on the host; or NULL. */
struct replica *eviction_choose(struct memory *memory);

/* `serial` is the task's: data that an earlier task needs is evicted last. */
enum reservation memory_reserve(struct device *device, struct operand *operands, size_t count,
                                uint64_t serial, struct shortage *shortage);

/* Does rigel_make_room, on a thread that has entered the device. No lock held. */
void eviction_shed(struct device *device, size_t bytes);

#endif
