/* The memory of one replica, whatever the handle's layout: what a body sees of it, and how it is
 * copied from another replica. Any thread may call these, if the replica is pinned or it holds the
 * data lock. */
#ifndef RIGEL_DATA_REPLICA_H
#define RIGEL_DATA_REPLICA_H

#include "data/regions.h"

/* The buffer that a body gets. For a custom layout, `ptr` is the descriptor for that memory. */
rigel_buffer replica_buffer(const struct replica *replica);

/* Those cells of the replica, as an array of bytes. Without a block, `ptr` is their offset. */
rigel_buffer replica_cells(const struct replica *replica, const struct box *box);

/* The size of its block on a device. */
static inline size_t replica_bytes(const struct replica *replica) {
    return replica->is_store ? box_volume(&store_of(replica)->node.box)
                             : handle_bytes(replica->handle);
}

/* For a custom layout: custom_place sets up the descriptor after the replica was given a block, and
 * custom_move after its block moved to a new address with the same contents. */
void custom_place(const struct replica *replica);
void custom_move(const struct replica *replica);

/* Queues the transfer's copy on the device's lane, and adds its size to `*bytes`. Fails
 * only if the device did. If the program's layout is at fault, that sets `*cause`. No lock held. */
rigel_status replica_copy(const struct transfer *transfer, struct device *device, enum lane lane,
                          size_t *bytes, struct cause **cause);

#endif
