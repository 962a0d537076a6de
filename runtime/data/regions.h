/* What is known of each cell of a handle that has pieces: which replicas hold its value, which
 * device tasks use it, and whether it is poisoned. For a handle that is not cut, all that is kept
 * once, in the handle itself.
 *
 * The pieces have no replicas of their own. They and their base share one map of regions, so a
 * write through any of them makes just those cells stale in every other memory. The replicas are
 * the base's own, and its stores (stores.h). Such a replica is `valid` if it holds any cell.
 *
 * A change first cuts the regions to its box, which allocates host memory. Most changes cannot be
 * refused, so each says how it errs on the safe side if that runs out. All of this needs the data
 * lock. */
#ifndef RIGEL_DATA_REGIONS_H
#define RIGEL_DATA_REGIONS_H

#include "base/cell_map.h"
#include "data/handle.h"

/* A replica that has a region's value, or is getting it. */
struct holder {
    struct replica *replica;
    struct transfer *transfer; /* that is filling it; otherwise NULL */
    struct stamp filled_by;    /* the task whose stream copied it there from the same device */
    bool outdated;             /* a discard overtook the transfer */
};

/* Cells that are all in the same state. */
struct region {
    struct box_node node;
    struct stamp writer; /* this and region_last_use are as in struct replica_set */
    struct cause *poison;
    bool is_discarded;
    bool has_unlisted_copy; /* since the last write: see regions_fill */
    size_t holder_count;
    struct holder holders[]; /* oldest first */
};

struct regions {
    struct cell_map map;
    struct handle *base;
    struct stamp last_writer;    /* of any cell, on a device */
    size_t poisoned;             /* regions */
    struct handle *plain_pieces; /* those that are `plain`, along their traits' `next_plain` */

    /* These are for stores.c. */
    struct box_node *stores;
    uint64_t store_changes; /* counts the stores that were made or ended */
    struct list emptied;    /* the stores that have lost their last cell lately */
    struct source_pin *first_pin, *last_pin;
};

/* A replica of the base that has only some of its cells. */
struct store {
    struct replica replica;
    struct box_node node;
    struct list emptied;
    uint32_t number;
    struct store *next_free;
};

static inline struct store *store_of(const struct replica *replica) {
    return CONTAINER_OF(replica, struct store, replica);
}

/* The cells that the replica has memory for. */
static inline struct box replica_box(const struct replica *replica) {
    return replica->is_store ? store_of(replica)->node.box : handle_box(replica->handle);
}

/* NULL if the handle is neither a piece nor cut. */
static inline struct regions *regions_of(const struct handle *handle) {
    const struct replica_set *set = handle_base(handle)->replica_set;
    return set ? set->regions : NULL;
}

/* Iterates over the regions that meet a box. The loop's body must not search the map. */
#define EACH_REGION(region, regions, box)                                                 \
    for (struct region * (region) = (struct region *)cell_map_find(&(regions)->map, box); \
         (region); (region) = (struct region *)(region)->node.next_found)
/* The same for the regions that meet a base or a piece, which is faster. */
#define EACH_REGION_OF(region, handle)                            \
    for (struct region * (region) = regions_in(handle); (region); \
         (region) = (struct region *)(region)->node.next_found)
struct region *regions_in(const struct handle *handle);

#define EACH_HOLDER(holder, region)                    \
    for (struct holder * (holder) = (region)->holders; \
         (holder) < (region)->holders + (region)->holder_count; (holder)++)

uint64_t *region_last_use(const struct region *region); /* by stream id */
struct holder *region_holder(struct region *region, const struct replica *replica); /* or NULL */
/* The oldest holder on a device, or on the host for NULL; NULL if there is none. */
struct holder *region_holder_on(struct region *region, const struct device *device);
void region_add_holder(struct region *region, struct holder holder);
/* Whether the region's value would be lost with that replica. */
bool region_depends_on(struct region *region, const struct replica *replica);

/* Moves the state of a handle, which has its replica set, into one region. Its tasks and transfers
 * may be under way. It needs the graph lock too. */
rigel_status regions_open(struct handle *base);
void regions_close(struct handle *base);

/* Cuts the regions to the handle's box, or fails with a message. */
rigel_status regions_cut(const struct handle *handle);

/* Makes the replica the only holder of the handle's cells, as the task `writer` leaves them; that
 * is zero for the host. If the cut fails, the regions that it should have cut are poisoned. */
void regions_write(const struct handle *handle, struct replica *replica, struct stamp writer);

/* Notes a device task that reads the cells. If the cut fails, it counts as reading all the regions
 * that meet them. */
void regions_read(const struct handle *handle, struct stamp reader);

/* Notes that the stream of `task` copies those cells into the replica, from another on its device.
 * The replica becomes a holder, unless the region has no room for one or the cut fails. Then the
 * region gets `has_unlisted_copy`: the next task there copies the cells again, and must first wait
 * for the tasks that read them. */
void regions_fill(struct replica *replica, const struct box *box, struct stamp task);

/* The transfer has ended, and has filled its target or not. */
void regions_arrive(const struct transfer *transfer, bool is_filled);

/* Drops all holders of the handle's cells. If the cut fails, they stay. */
void regions_discard(const struct handle *handle);

/* Drops the replica as a holder. With a `loss`, the cells that had no other get that poison. */
void regions_forget(struct replica *replica, struct cause *loss);

/* The poison of one of the handle's cells, or NULL. */
struct cause *regions_poison(const struct handle *handle, bool counts_discarded);

/* Poisons the cells, or heals them if `cause` is NULL. With `keeps_first`, poisoned cells stay as
 * they are. If the cut fails, all the regions that meet them are poisoned, and none is healed. */
void regions_set_poison(const struct handle *handle, struct cause *cause, bool keeps_first);

/* The bytes of the handle that no replica on that device, or the host, holds or is getting. */
size_t regions_missing(const struct handle *handle, const struct device *device);

/* Whether the replica holds every cell of the handle. */
bool regions_are_in(const struct handle *handle, const struct replica *replica);

/* Sets the handle's `plain` if its cells deserve that. The other takes it from the base and all its
 * pieces, which costs nothing for those that did not have it. */
void regions_note_plain(struct handle *handle);
void regions_end_plain(struct regions *regions);

#endif
