/* Tells the rank at the other end of a copy that a local write has outdated it.
 *
 * Only the rank that wrote knows of the write, and the other expects no message while the copy
 * exists. So invalidations travel with the barrier of the next collective call, and both ends drop
 * the copy in the same step.
 *
 * Only the replicated thread calls this. It keeps no state. */
#ifndef RIGEL_MPI_INVALIDATIONS_H
#define RIGEL_MPI_INVALIDATIONS_H

#include "world.h"

struct invalidation {
    uint64_t id; /* of the handle: see struct label */
    int owner, holder;
};

/* Lists the copies that this rank knows to be outdated. The caller frees the array. */
struct invalidation *invalidations_collect(size_t *count);

/* Takes the invalidations of all ranks, and drops the copies of which this rank is an end. It
 * overwrites the array. */
void invalidations_apply(struct invalidation *invalidations, size_t count, struct site site);

#endif
