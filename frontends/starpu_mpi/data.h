/* Owners and tags, moving values between ranks, and the program's control of the cached copies.
 *
 * Any thread may make the public calls, which take the order lock (records.h). The functions
 * here need their caller to hold it. */
#ifndef RIGEL_STARPU_MPI_DATA_H
#define RIGEL_STARPU_MPI_DATA_H

#include "records.h"

/* Brings the value to a rank, or to STARPU_MPI_PER_NODE. Says whether this rank has a part in a new
 * message. */
bool record_bring(call_site site, const struct group *group, struct record *record, int rank);

/* After a task on `rank` that writes it: sends the value to its owner, and drops the copies. The
 * writer can still read it. If `failure` is not NULL, the value is poisoned with it. */
void record_written(call_site site, const struct group *group, struct record *record, int rank,
                    const char *task, const char *failure);

/* record_flush_received, for a handle that may be NULL or have no owner. */
void drop_received(call_site site, starpu_data_handle_t handle);

#endif
