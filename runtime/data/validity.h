/* Where a handle's value is, who still uses it, and whether it is poisoned. A handle that is not
 * cut answers from its own fields; a base or a piece answers from the regions that its cells lie
 * in. coherence.c and eviction.c work the same on either. All of this needs the data lock. */
#ifndef RIGEL_DATA_VALIDITY_H
#define RIGEL_DATA_VALIDITY_H

#include "data/stores.h"

/* What a claim must wait for: a task to retire, or else the transfers of a handle to end. */
struct obstacle {
    struct stamp stamp;
    struct handle *in_transit;
};

/* What conflicts with the operand. Tasks on the device `own` do not count, since a wait between
 * streams orders those. Either field is zero if there is no such thing. */
struct obstacle find_obstacle(const struct operand *operand, const struct device *own);

/* The same for the tasks and transfers of that very handle, as for a write, whatever its cells. */
struct obstacle find_own_obstacle(struct handle *handle);

/* A task that still uses the device's replica, if the operand needs a fetch into that; or zero. An
 * unordered write leaves such a task when it comes between that task's claim and its issue. */
struct stamp find_user_of_stale(const struct operand *operand, const struct device *device);

/* Raises `waits`, by stream of the target's device, to the tickets that the operand must follow
 * there. Says whether those are all that it needs of that device: the target has what the operand
 * reads, and no transfer or poison is in the way. */
bool gather_waits(const struct operand *operand, const struct replica *target, uint64_t *waits);

/* A wish to have a handle's value in a replica. */
struct fetch {
    struct handle *handle;
    struct replica *target;
    int priority;
    bool is_lenient;            /* cells that have no value are passed over */
    struct inner_copy **copies; /* gets those within a device; if NULL, they are transfers too */
    struct handle
        *in_transit; /* is set if there is a transfer to wait for, and then to ask again */
};

/* Starts the transfers that the target lacks. The writers on other devices must have retired. */
rigel_status fetch_start(struct fetch *fetch);

/* Starts to copy to the host what only that replica has. */
rigel_status replica_write_back(struct replica *replica);

/* Whether some value would be lost with this replica. */
bool replica_is_only_copy(const struct replica *replica);

/* The replica gets the only copy, from the task `writer`, which is zero on the host. */
void note_write(struct handle *handle, struct replica *replica, struct stamp writer);
/* Marks every replica stale, including any that a transfer is still filling. */
void note_discard(struct handle *handle);
/* To be called before a device gets the handle. */
void note_not_plain(struct handle *handle);

static inline struct cause *poison_of(const struct handle *handle) {
    return regions_of(handle) ? regions_poison(handle, true) : handle->poison;
}

/* NULL heals. With `keeps_first`, what is poisoned already stays as it is. */
void set_poison(struct handle *handle, struct cause *cause, bool keeps_first);

bool is_on_host(const struct handle *handle);

/* The bytes of the handle that a device, or the host for NULL, neither has nor is getting. */
size_t bytes_missing(struct handle *handle, const struct device *device);

#endif
