/* The steps by which host memory goes to the disk and comes back. engine/pager.c has the two
 * threads that take them: the pager evicts, and wakes the claims that have been answered; the
 * reader loads. Each function takes the data lock itself, and none holds it while it waits for the
 * disk.
 *
 * Data that cannot be saved stays in memory, and is tried again later. Data that cannot be read
 * fails the claim that wanted it, and the next claim tries again. */
#ifndef RIGEL_DATA_SPILLING_H
#define RIGEL_DATA_SPILLING_H

#include "data/host_claims.h"
#include "data/transfer.h"

enum {
    EVICTIONS_MOST = 64
};

/* What one thread reads or writes in one go. Zeroed, it is ready for use. */
struct disk_work {
    struct phrase label; /* of its first data */
    size_t bytes;        /* that move */
    struct host_claim *claim;
    struct host_block *block;
    struct page_runs to_read;
    size_t count;
    struct eviction evictions[EVICTIONS_MOST];
};

void spilling_open(void);
void disk_work_free(struct disk_work *work);

/* ---- The reader ---- */

bool spilling_begin_read(struct disk_work *work); /* false if there is nothing to do */
rigel_status spilling_read(struct disk_work *work);

/* ---- The pager ---- */

/* Serves the waiting claims, and says whether something must be evicted for the next. */
bool spilling_serve(void);

/* Starts the copies that have been answered, and returns the nodes to wake. */
struct parked *spilling_take_answers(void);

bool spilling_begin_evictions(struct disk_work *work); /* false if none can help */
rigel_status spilling_evict(struct disk_work *work);

/* Whether the next claim lacks room, and nothing can be evicted for it. The caller holds the data
 * lock. */
bool spilling_is_stuck(void);

/* Refuses the next waiting claim for lack of room, and all of them if nothing can be evicted for
 * the others either. `keepers` says who has the room. The caller holds the data lock. */
void spilling_refuse(const char *keepers);

/* ---- Any thread ---- */

/* For the end of a handle in a file, which nothing uses any more: has the pager write all that is
 * modified. Says whether it has parked; afterwards `*cause` gets a failure, unless it has one. The
 * caller holds the data lock. */
bool spilling_flush(struct mapping *mapping, struct parked *parked, struct cause **cause);

/* LANE_IN is from the disk. */
struct lane_report spilling_report(enum lane lane);

#endif
