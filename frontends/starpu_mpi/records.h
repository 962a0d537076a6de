/* A handle's owner. Rigel keeps track of the copies, and learns the owner when the handle
 * is first used, since only that call says which communicator the rank belongs to. */
#ifndef RIGEL_STARPU_MPI_RECORDS_H
#define RIGEL_STARPU_MPI_RECORDS_H

#include "groups.h"

#define NOT_SET (-1)
#define LACKS_CONTRIBUTIONS \
    "lacks what tasks on other ranks reduced into it: call starpu_mpi_redux_data first"

struct record {
    struct starpu_rigel_annex annex;
    starpu_data_handle_t handle;
    rigel_handle rigel;
    _Atomic int rank;
    _Atomic starpu_mpi_tag_t tag;

    /* On the owner: other ranks have partial results, and the program has not dropped the value. */
    atomic_bool lacks_contributions;

    /* The order's lock. */
    MPI_Comm comm;
    bool *delivered; /* by peer: copies that the program has sent or received itself */
    uint64_t delivered_in;
    bool has_home;
    bool is_reduced_by_tasks;
    bool *contributes; /* by rank, or NULL; only the owner has others' */
    const struct group *reduced_in;

    struct record *older, *newer; /* among those with contributions: see reduction.c */
};

/* Rigel takes the calls that derive messages from one thread at a time. The lock nests. */
void order_lock(void);
void order_unlock(void);

/* NULL if the handle has neither an owner nor a tag. */
struct record *record_find(call_site site, starpu_data_handle_t handle);

/* Ends the program if the handle has no owner. */
struct record *record_of(call_site site, starpu_data_handle_t handle);

/* The rest needs the order's lock. */

/* The same, once Rigel knows the owner. */
struct record *record_in(call_site site, const struct group *group, starpu_data_handle_t handle);

void record_forget_deliveries(struct record *record);

/* Drops the copies. */
void record_flush(call_site site, struct record *record);

#endif
