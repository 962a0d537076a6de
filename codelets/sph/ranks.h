/* The few calls that differ between one process and several under mpirun.
 *
 * Every rank runs the same program. Each handle has an owner, a task runs where the data that it
 * writes lives, and Rigel derives the messages. In a lone process these are the calls of rigel.h.
 *
 * The ranks' calls must stay alike, so none may turn back alone. Among ranks, a failure of a call
 * that does not wait is therefore kept until the next sph_agree, which gives it to all. */
#ifndef SPH_RANKS_H
#define SPH_RANKS_H

#include "launcher.h"

#define SPH_LEADER 0 /* the rank that keeps the clock and runs the readers */

/* ---- Start and stop -------------------------------------------------------------------------- */

/* The first and the last thing that a program does. They load, start and end MPI if a launcher
 * started several ranks, and otherwise do nothing. A program that leaves them out runs alone. */
rigel_status sph_join_ranks(void);
void sph_leave_ranks(void);

/* rigel_init and rigel_shutdown, between those. */
rigel_status sph_init(const rigel_config *config);
rigel_status sph_shutdown(void);

int sph_rank(void);
int sph_rank_count(void);

static inline bool sph_is_leader(void) {
    return sph_rank() == SPH_LEADER;
}

/* ---- Calls that do not wait ------------------------------------------------------------------ */

/* With SPH_EVERY_RANK, each has a value of its own that never travels. */
rigel_status sph_set_owner(rigel_handle handle, int rank);

rigel_status sph_submit_at(const rigel_task *task, const char *file, int line);
#define sph_submit(...) \
    sph_submit_at(&(rigel_task){RIGEL_TASK_FIELDS(__VA_ARGS__)}, __FILE__, __LINE__)

/* Sends the value to a rank, or to SPH_EVERY_RANK, where the calls of rigel.h can then read it. */
rigel_status sph_fetch(rigel_handle handle, int rank);

rigel_status sph_discard(rigel_handle handle);

/* Ends a handle whose contents no longer matter, after the tasks submitted so far. It may be unset.
 */
void sph_forget(rigel_handle *handle);

/* For the outcome of what one rank does alone: among ranks, keeps it for sph_agree. */
rigel_status sph_defer(rigel_status status);

/* ---- Calls that wait for other ranks --------------------------------------------------------- */

/* If any rank gives a failure or has kept one, all get one. It waits for no task. */
rigel_status sph_agree(rigel_status status);

/* Gives every rank the bytes that rank `from` has. */
rigel_status sph_broadcast(void *value, size_t bytes, int from);

rigel_status sph_wait_all(void);

#endif
