/* What StarPU-MPI knows about a handle: its owner, its tag, and the state of its reductions.
 *
 * librigel-mpi tracks the copies. It is told the owner only when the handle is first used, since
 * only that call says which communicator the rank belongs to.
 *
 * StarPU-MPI may be called from any thread, but librigel-mpi takes its replicated calls from one at
 * a time. So the calls on data, and the barrier of the whole job, are made under the *order lock*.
 * Shutdown is not, since it waits for callbacks that may want the lock. The lock is recursive, and
 * is taken before any other lock of this library. */
#ifndef RIGEL_STARPU_MPI_RECORDS_H
#define RIGEL_STARPU_MPI_RECORDS_H

#include "groups.h"

#define NOT_SET (-1)
#define LACKS_CONTRIBUTIONS \
    "lacks what tasks on other ranks reduced into it: call starpu_mpi_redux_data first"

struct record {
    /* This ties the record to the StarPU handle, and must come first. */
    struct starpu_rigel_attachment attachment;
    starpu_data_handle_t handle;
    rigel_handle rigel;
    _Atomic int rank;
    _Atomic starpu_mpi_tag_t tag;

    /* On the owner: other ranks have partial results, and the program has not dropped the value. */
    atomic_bool lacks_contributions;

    /* Under the order lock. */
    MPI_Comm comm;
    bool *delivered; /* by peer, or NULL: the program says that it has moved that copy itself */
    /* `delivered` counts only while this equals `flushes_of_all` in data.c. */
    uint64_t delivered_in;
    /* The program gave the handle its memory, and so can read it after unregistering. */
    bool has_home;
    bool is_reduced_by_tasks;
    /* By rank: who has an unmerged partial result. It is NULL if nobody has, and only the owner
     * knows of other ranks. */
    bool *contributes;
    const struct group *reduced_in;

    struct record *older, *newer; /* in the list of reduction.c, under that list's lock */
};

/* Ends the program if a barrier has the lock, and could not end while this thread waits. */
void order_lock(call_site site);
void order_unlock(void);

/* The barrier of the whole job. It holds the order lock until all ranks have arrived. */
void order_barrier(call_site site);

/* NULL if the handle has neither an owner nor a tag. */
struct record *record_find(call_site site, starpu_data_handle_t handle);

/* Ends the program if the handle has no owner. */
struct record *record_of(call_site site, starpu_data_handle_t handle);

/* The functions below need the order lock. */

/* record_of, which also tells librigel-mpi the owner, as a rank of `group`, if it is new. */
struct record *record_in(call_site site, const struct group *group, starpu_data_handle_t handle);

void record_forget_deliveries(struct record *record);

/* Drops the copies on the ranks other than the owner. */
/* Tells Rigel the tag of a handle that it knows. With one, the ranks' calls may differ in order. */
void record_publish_tag(call_site site, const struct record *record);

void record_flush(call_site site, struct record *record);

/* The same, but a rank that wrote the value keeps it, though not as a cached copy. */
void record_flush_received(call_site site, struct record *record);

#endif
