/* Where a piece lies on a device. A store is a replica of a box of the piece's base: a dense block,
 * which is evicted like any other.
 *
 * A piece that is dense and aligned within a block that the device has already *is* that memory. So
 * once a whole has been there, its stripes need no copy. Any other piece gets a store of its own,
 * and the stream of its task first copies in what it lacks from the device's other blocks.
 *
 * Stores belong to the base, so the data outlives the view that brought it there. All of this needs
 * the data lock, unless it says otherwise. */
#ifndef RIGEL_DATA_STORES_H
#define RIGEL_DATA_STORES_H

#include "data/replica.h"

/* A copy between two blocks of one device, which a task needs before its body. */
struct inner_copy {
    struct inner_copy *next;
    struct copy copy;
    struct replica *target;
    struct box box;
    struct source_pin *pin; /* until the task is issued */
};

void stores_close(void);

/* The replica on that device which a reserved operand lies in. */
struct replica *store_of_operand(const struct operand *operand, const struct device *device);
static inline struct replica *operand_replica(const struct operand *operand,
                                              const struct device *device) {
    return unlikely(operand->store) && device ? store_of_operand(operand, device)
                                              : handle_replica(operand->handle, device);
}

/* What a body gets for a reserved operand, or for any on the host. Takes the lock if need be. */
rigel_buffer piece_buffer(const struct operand *operand, const struct device *device);
static inline rigel_buffer operand_buffer(const struct operand *operand,
                                          const struct device *device) {
    return unlikely(operand->store) && device
               ? piece_buffer(operand, device)
               : replica_buffer(handle_replica(operand->handle, device));
}

/* The largest replica on the device that the piece can lie in, or NULL. */
struct replica *stores_find(const struct handle *piece, const struct device *device);
rigel_buffer piece_buffer_in(const struct handle *piece, const struct replica *replica);

/* Sets the `store` of an operand that is a piece to what stores_choose last chose for that, and
 * returns that replica. NULL if it might choose differently now. */
struct replica *stores_recall(struct operand *operand, const struct device *device);

/* Sets the `store` of an operand that is a piece, making a store without a block if need be. With
 * `is_frugal` it is no larger than the piece. */
rigel_status stores_choose(struct operand *operand, struct device *device, bool is_frugal);

/* Takes the block of any replica. A store also ends. */
void replica_give_up(struct replica *replica);

/* Gives up the empty stores of a piece that ends, or all stores if it is the base. */
void stores_end(const struct handle *handle);

/* Adds a copy to `*copies`, and pins its source. */
rigel_status inner_copy_plan(struct inner_copy **copies, struct replica *target,
                             struct replica *source, const struct box *box);
/* The copies go ahead of that task. Their sources stay pinned until stores_retire finds it
 * retired. */
void inner_copies_issue(struct inner_copy *copies, struct stamp task);
void stores_retire(struct regions *regions);
/* Frees the list. The lock is needed only if it was not issued. */
void inner_copies_drop(struct inner_copy **copies);

#endif
