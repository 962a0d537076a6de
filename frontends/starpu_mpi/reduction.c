#include "reduction.h"

#include "messages.h"
#include "packing.h"

/* The records with partial results that are not merged yet. */
static struct {
    pthread_mutex_t lock;
    struct record *oldest, *newest;
} unmerged = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void add_to_unmerged(struct record *record, const struct group *group) {
    pthread_mutex_lock(&unmerged.lock);
    record->contributes = allocate((size_t)group->size, sizeof *record->contributes);
    record->reduced_in = group;
    record->has_home = starpu_data_get_home_node(record->handle) != -1;
    LINK_AS_NEWEST(unmerged, record);
    pthread_mutex_unlock(&unmerged.lock);
}

/* Returns the record's `contributes`, which the caller frees. The caller holds the list's lock. */
static bool *remove_from_unmerged(struct record *record) {
    bool *contributes = record->contributes;
    if (contributes)
        UNLINK(unmerged, record);
    record->contributes = NULL;
    record->lacks_contributions = false;
    return contributes;
}

static bool *take_contributors(struct record *record) {
    pthread_mutex_lock(&unmerged.lock);
    bool *contributes = remove_from_unmerged(record);
    pthread_mutex_unlock(&unmerged.lock);
    return contributes;
}

static void require_methods(call_site site, starpu_data_handle_t handle) {
    if (!starpu_rigel_get_handle_info(site, handle).has_reduction)
        die(site, "a handle is reduced across ranks, but starpu_data_set_reduction_methods has "
                  "not been called on it");
}

void reduction_contribute(call_site site, const struct group *group, struct record *record,
                          int rank) {
    record_flush(site, record);
    record->is_reduced_by_tasks = true;
    if (record->rank == STARPU_MPI_PER_NODE || rank == record->rank)
        return;
    if (rank == STARPU_MPI_PER_NODE) {
        for (int each = 0; each < group->size; each++)
            reduction_contribute(site, group, record, each);
    } else if (rank == group->me || record->rank == group->me) {
        require_methods(site, record->handle);
        if (!record->contributes)
            add_to_unmerged(record, group);
        if (rank == group->me && !record->contributes[rank])
            die_if(starpu_rigel_clear(site, record->handle));
        record->contributes[rank] = true;
        record->lacks_contributions = record->rank == group->me;
    }
}

/* Sends this rank's partial result to the owner or, on the owner, receives and merges the others'.
 * If `contributes` is NULL, every rank has one. */
static void gather(call_site site, const struct group *group, const struct record *record,
                   const bool *contributes) {
    struct message message = {
        .site = site, .group = group, .channel = FOR_REDUCTIONS, .tag = record->tag};
    if (record->rank != group->me) {
        message_post(message, SEND, record->handle, record->rank);
        die_if(starpu_rigel_clear(site, record->handle));
        return;
    }
    for (int rank = 0; rank < group->size; rank++) {
        if (rank == group->me || (contributes && !contributes[rank]))
            continue;
        starpu_data_handle_t partial;
        starpu_data_register_same_at(site, &partial, record->handle);
        starpu_data_set_sequential_consistency_flag(partial, true);
        message_post(message, RECEIVE, partial, rank);
        require_value(site, record->handle);
        die_if(starpu_rigel_merge(site, record->handle, partial));
        starpu_data_unregister_submit_at(site, partial);
    }
}

void reduction_merge(call_site site, struct record *record) {
    if (!record->contributes)
        return;
    bool *contributes = take_contributors(record);
    gather(site, record->reduced_in, record, contributes);
    free(contributes);
}

void reductions_merge_all(call_site site) {
    order_lock(site);
    for (;;) {
        pthread_mutex_lock(&unmerged.lock);
        struct record *record = unmerged.oldest;
        pthread_mutex_unlock(&unmerged.lock);
        if (!record)
            break;
        reduction_merge(site, record);
    }
    order_unlock();
}

/* Only data in the program's own memory leaves a value that it could go on to read. The caller
 * holds the list's lock. */
static void abandon(call_site site, struct record *record) {
    if (record->lacks_contributions && record->has_home)
        die(site, "the data with tag %lld " LACKS_CONTRIBUTIONS, (long long)record->tag);
    free(remove_from_unmerged(record));
}

void reduction_end(struct record *record) {
    pthread_mutex_lock(&unmerged.lock);
    abandon((call_site){.call = "starpu_data_unregister"}, record);
    pthread_mutex_unlock(&unmerged.lock);
}

void reductions_abandon(call_site site) {
    pthread_mutex_lock(&unmerged.lock);
    while (unmerged.oldest)
        abandon(site, unmerged.oldest);
    pthread_mutex_unlock(&unmerged.lock);
}

/* ---- The calls ------------------------------------------------------------------------------- */

/* Every rank contributes, since local tasks may have reduced into any rank's copy unseen. But if
 * starpu_mpi_task_insert did the reducing, a rank that ran none of those tasks has only an old
 * value, and sends the neutral one. */
int starpu_mpi_redux_data_at(call_site site, MPI_Comm comm, starpu_data_handle_t handle) {
    const struct group *group = group_of(site, comm);
    order_lock(site);
    struct record *record = record_in(site, group, handle);
    if (record->rank == STARPU_MPI_PER_NODE)
        die(site, "data that is per node has no owner to merge it on");
    if (group->size > 1)
        require_methods(site, handle);
    record_flush(site, record);
    if (record->rank != group->me && record->is_reduced_by_tasks && !record->contributes)
        die_if(starpu_rigel_clear(site, handle));
    free(take_contributors(record));
    record->is_reduced_by_tasks = false;
    gather(site, group, record, NULL);
    order_unlock();
    return 0;
}

int starpu_mpi_redux_data_prio_at(call_site site, MPI_Comm comm, starpu_data_handle_t handle,
                                  int priority) {
    (void)priority;
    return starpu_mpi_redux_data_at(site, comm, handle);
}

int starpu_mpi_redux_data_tree_at(call_site site, MPI_Comm comm, starpu_data_handle_t handle,
                                  int arity) {
    (void)arity;
    const struct group *group = group_of(site, comm);
    order_lock(site);
    reduction_merge(site, record_in(site, group, handle));
    order_unlock();
    return 0;
}

int starpu_mpi_redux_data_prio_tree_at(call_site site, MPI_Comm comm, starpu_data_handle_t handle,
                                       int priority, int arity) {
    (void)priority;
    return starpu_mpi_redux_data_tree_at(site, comm, handle, arity);
}
