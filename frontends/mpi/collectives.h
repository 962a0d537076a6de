#ifndef RIGEL_MPI_COLLECTIVES_H
#define RIGEL_MPI_COLLECTIVES_H

#include "history.h"

/* rigel_mpi_wait_all, under the name of `site`. `*is_over` says whether this rank's part is over,
 * whatever the status: no message is pending, and the ranks have met or are known to differ.
 * `is_last` promises that this rank will post no further message. */
rigel_status collective_wait(struct site site, bool is_last, bool *is_over);

/* Adds the step to the history, and waits until all ranks have come to it. If one of them has found
 * a mistake before, this fails on all. For the thread in a replicated call. */
rigel_status collective_barrier(const struct step *step);

#endif
