/* Reductions across ranks. A rank other than the owner builds its partial result in its own copy,
 * and the owner merges that with the program's codelet, which may need a GPU. The messages are
 * explicit ones that match by tag, since a rank that prunes may come to a merge later than the
 * owner does.
 *
 * Any thread may call this. A record is in the list of unmerged ones exactly while its
 * `contributes` is not NULL. A handle may end on any thread, so that list has a lock of its own,
 * which is taken after the order lock (records.h). */
#ifndef RIGEL_STARPU_MPI_REDUCTION_H
#define RIGEL_STARPU_MPI_REDUCTION_H

#include "records.h"

/* Call this before a task on `rank` that reduces into the handle. The caller holds the order lock.
 */
void reduction_contribute(call_site site, const struct group *group, struct record *record,
                          int rank);

/* These merge the partial results that such tasks have left on other ranks, if any. The first needs
 * the order lock, and the second takes it. */
void reduction_merge(call_site site, struct record *record);
void reductions_merge_all(call_site site);

/* These forget unmerged partial results, when a handle ends and at shutdown. They end the program
 * if it could go on to read the incomplete value. */
void reduction_end(struct record *record);
void reductions_abandon(call_site site);

#endif
