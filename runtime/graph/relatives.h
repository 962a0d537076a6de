/* Orders the accesses to a base, its pieces and their halos, where their cells overlap.
 *
 * Each of them has its own order, and a right to read and a right to write. An access that has its
 * right costs nothing more. One that lacks it looks for the relatives over its cells that were used
 * since it last looked, takes their rights, and gets a node that follows their unfinished accesses.
 * So a switch of view costs in proportion to what was used since the last one. That node moves no
 * data: data/regions.h does so when the access itself claims its cells.
 *
 * For the submitting thread, under the graph lock. */
#ifndef RIGEL_GRAPH_RELATIVES_H
#define RIGEL_GRAPH_RELATIVES_H

#include "graph/family.h"
#include "graph/sharing.h"

/* Inserts what must precede an access to the handle. Does nothing if it has no family. */
rigel_status relatives_order(struct implicit_tasks *implicit, struct handle *handle, bool writes);

/* For a call that has dropped the lock since it was admitted: whether that still holds. */
bool relatives_renew(const struct handle *handle, bool writes);

/* Whether relatives_order would have nothing to do. */
static inline bool relatives_allow(const struct handle *handle, bool writes) {
    const struct kin *kin = family_of(handle) ? kin_of(handle) : NULL;
    return !family_of(handle) || (kin && (writes ? kin->may_write : kin->may_read));
}

/* To be called before inserting a node that waits for all the handle's accesses, and writes
 * nothing. Relatives that only read then do not wait for it. */
void relatives_note_join(struct handle *handle, const struct task *node);

/* Tests the relatives that an access to the handle would follow. */
bool relatives_meet_obstacle(const struct handle *handle, unsigned mode, obstacle_test *test,
                             void *context);

#endif
