/* Device memory: which replicas have a block, and which give theirs up. Only a device's own thread
 * calls the driver, and never under the data lock. */
#ifndef RIGEL_DATA_MEMORY_H
#define RIGEL_DATA_MEMORY_H

#include "data/handle.h"

struct block {
    void *ptr;
    size_t bytes;
    struct block *next_spare;
};

/* The blocks that a task still lacks, or the first of them. */
struct shortage {
    size_t count;
    size_t bytes[16];
};

enum reservation {
    RESERVED,      /* every operand has a pinned block */
    RESERVE_GROW,  /* call memory_grow, and try again */
    RESERVE_LATER, /* try again when memory_changes moves */
    RESERVE_NEVER  /* with the reason as the message */
};

rigel_status memories_open(void);
void memories_close(void);

/* These need the data lock. All of a task's operands are reserved at once or not at all, so
 * tasks cannot evict each other for ever. */
enum reservation memory_reserve(struct device *device, const struct operand *operands, size_t count,
                                uint64_t serial, struct shortage *shortage);
rigel_status memory_adopt(struct replica *replica); /* which lies in the program's own buffer */
bool replica_is_only_copy(const struct replica *replica);
void memory_pin(struct replica *replica); /* which has a block on a device, and is now its newest */
void memory_unpin(struct replica *replica);
void memory_give_up(struct replica *replica); /* its block, if it has one */
struct list *memory_replicas(const struct device *device);

/* Running out of memory is not a failure here: the next reservation evicts more, or gives up. */
rigel_status memory_grow(struct device *device, const struct shortage *shortage);

/* Frees the spare blocks beyond those kept for reuse, or all of them. */
void memory_trim(struct device *device, bool all);

/* Whether evictions are near, so that next uses are worth knowing. */
bool memory_is_tight(const struct device *device);

uint64_t memory_changes(const struct device *device);
void memory_describe(const struct device *device, rigel_device_info *info);

#endif
