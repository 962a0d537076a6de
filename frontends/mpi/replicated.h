/* What every replicated call starts and ends with, and the checks of arguments that they share.
 *
 * Any thread may try to enter, and at most one is between replicated_enter and replicated_leave.
 * That one is the *replicated thread*, and may use the state of the modules that have no lock of
 * their own. */
#ifndef RIGEL_MPI_REPLICATED_H
#define RIGEL_MPI_REPLICATED_H

#include "records.h"

/* Refuses the call before init, while recording, or while another thread is in one. After RIGEL_OK,
 * the caller must call replicated_leave or replicated_end. */
rigel_status replicated_enter(struct site site);

/* Leaves the call, and returns `status`. If that is RIGEL_OK and the job has failed, it returns
 * that failure. */
rigel_status replicated_leave(rigel_status status, struct site site);

/* Leaves the call, without looking for a failure of the job. */
void replicated_end(void);

/* After rigel_mpi_before_task: any other replicated call than rigel_mpi_after_task now fails the
 * job, since the ranks would keep their copies of what the task writes. NULL ends that. */
void replicated_expect_after_task(const struct site *before);

/* replicated_enter without that check, for rigel_mpi_after_task. */
rigel_status replicated_resume(struct site site);

/* RIGEL_ESTATE, with the diagnosis, if the job has failed: see divergence.h. */
rigel_status check_agreement(struct site site);

rigel_status check_rank(int rank, bool may_be_every, struct site site);

/* Refuses a handle that has no owner, or is not registered. */
rigel_status find_owned(rigel_handle handle, struct record **record, struct site site);

#endif
