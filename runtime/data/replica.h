/* The memory of one replica, whatever the handle's layout: what a body sees of it, and how it is
 * copied from another replica. The replica must be pinned, or the data lock held. */
#ifndef RIGEL_DATA_REPLICA_H
#define RIGEL_DATA_REPLICA_H

#include "data/handle.h"

/* What a body gets. For a custom layout, `ptr` is its descriptor for that memory. */
rigel_buffer replica_buffer(const struct replica *replica);

/* For a custom layout: sets up the descriptor after the replica was given a block, or after its
 * block moved to a new address with the same contents. */
void custom_place(const struct replica *replica);
void custom_move(const struct replica *replica);

/* Queues the copy from `target->source` on the device's lane, and adds its size to `*bytes`. Fails
 * only if the device did. If the program's layout is at fault, that sets `*cause`. No lock held. */
rigel_status replica_copy(const struct replica *target, struct device *device, enum lane lane,
                          size_t *bytes, struct cause **cause);

#endif
