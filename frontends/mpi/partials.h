/* Reductions across ranks: where the partial results are, and the messages that move them.
 *
 * Normally each rank builds one partial result in its copy of the handle. The owner receives those
 * into the lanes of its own reduction (rigel_begin_lanes), and the runtime merges them.
 *
 * A floating-point sum must instead keep the shape that it has in one process, where the i-th
 * reducer of a round adds into lane i mod K. So every rank counts the reducers, and knows which
 * rank has each lane. A lane goes to the rank of its next reducer, and at the end of the round to
 * the owner. Lane 0 starts on the owner, since it may hold the handle's contents. Reducers that are
 * not counted (a local call's, or a task on every rank) add into a lane that their rank has, or
 * else into its spare lane, which travels as a rank's one partial result does.
 *
 * Only the replicated thread calls this. */
#ifndef RIGEL_MPI_PARTIALS_H
#define RIGEL_MPI_PARTIALS_H

#include "history.h"

/* K if the handle's reducers are counted, and otherwise 0. All ranks must agree on it. */
size_t partials_counted_lanes(const struct record *record);

/* Call these before and after submitting a reducer on `rank`. The first must come after that rank
 * has discarded its copy, and before it joins the set of PARTIAL_RESULT. */
void partials_prepare(const struct step *step, struct record *record, int rank);
void partials_conclude(struct record *record);

/* What the reducer that has just been prepared on this rank writes. */
rigel_handle partials_target(const struct record *record);

/* These end the round, but leave the set of PARTIAL_RESULT to the caller. The first brings the
 * partial results to the owner and merges them. The second sends nothing. */
void partials_merge(const struct step *step, struct record *record);
void partials_abandon(struct record *record, struct site site);

#endif
