/* Tells the other end of a copy that a call of rigel.h has outdated it. The rank that made the call
 * is the only one that knows, and the other waits for no message while it has a copy. So it can be
 * told only where it waits anyway: in a collective call.
 *
 * For the thread in a replicated call.
 */
#ifndef RIGEL_MPI_INVALIDATIONS_H
#define RIGEL_MPI_INVALIDATIONS_H

#include "world.h"

struct invalidation {
    uint64_t id; /* of the handle */
    int owner, holder;
};

/* Those that this rank has for the others. The caller frees the array. */
struct invalidation *invalidations_collect(size_t *count);

/* Ends the copies that the notices of all ranks name. It reorders the array. */
void invalidations_apply(struct invalidation *invalidations, size_t count, struct site site);

#endif
