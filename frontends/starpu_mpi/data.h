/* Owners and copies. Rigel keeps track of the copies, and learns a handle's owner when the handle
 * is first used, since only that call says which communicator the rank belongs to. */
#ifndef RIGEL_STARPU_MPI_DATA_H
#define RIGEL_STARPU_MPI_DATA_H

#include "groups.h"

#define NOT_SET (-1)

struct record {
    struct starpu_rigel_annex annex;
    starpu_data_handle_t handle;
    rigel_handle rigel;
    _Atomic int rank;
    _Atomic starpu_mpi_tag_t tag;

    /* The order's lock. */
    MPI_Comm comm;
    bool *delivered; /* by peer: copies that the program has sent or received itself */
    uint64_t delivered_in;
    bool is_reduced_by_tasks;
    bool *contributes; /* by rank, or NULL; only the owner has others' */
    const struct group *reduced_in;

    struct record *previous, *next; /* among those with contributions: see reduction.c */
};

/* Rigel takes the calls that derive messages from one thread at a time. The lock nests. */
void order_lock(void);
void order_unlock(void);

/* Ends the program if the handle has no owner. */
struct record *record_of(call_site site, starpu_data_handle_t handle);

/* The rest needs the order's lock. */

/* The same, once Rigel knows the owner. */
struct record *record_in(call_site site, const struct group *group, starpu_data_handle_t handle);

/* Brings the value to a rank, or to STARPU_MPI_PER_NODE. Says whether this rank has a part in a new
 * message. */
bool record_bring(call_site site, const struct group *group, struct record *record, int rank);

/* Drops the copies. */
void record_flush(call_site site, struct record *record);

/* After a task on `rank` that writes it: sends the value to its owner, and drops the copies. If
 * `failure` is not NULL, the value is poisoned with it. */
void record_written(call_site site, const struct group *group, struct record *record, int rank,
                    const char *task, const char *failure);

#endif
