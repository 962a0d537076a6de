/* The barrier, and the public calls that wait: rigel_mpi_wait_all, rigel_mpi_wait_local and
 * rigel_mpi_agree.
 *
 * The barrier is made of derived messages, up and down a binomial tree, and not of an MPI
 * collective. So like any message it compares the ranks' histories, shows in stall reports, and
 * fails when the job does. It also gives all ranks a failure if one has any, and carries the
 * invalidations.
 *
 * These calls block, so they are for the program's threads. The barrier runs on the replicated
 * thread. */
#ifndef RIGEL_MPI_COLLECTIVES_H
#define RIGEL_MPI_COLLECTIVES_H

#include "history.h"

/* rigel_mpi_wait_all, under the name of `site`. `*is_over` says whether this rank's part is over,
 * whatever the status: no message is pending, and the barrier has ended or the job has failed.
 * `is_last` promises that this rank will post no further message. */
rigel_status collective_wait(struct site site, bool is_last, bool *is_over);

/* Logs the step, and waits until all ranks have come to it. If one of them has found a mistake
 * before, this fails on all. The replicated thread. */
rigel_status collective_barrier(const struct step *step);

#endif
