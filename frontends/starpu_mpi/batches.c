/* Batches of messages with one completion: the calls that unlock a task tag, scatter and gather.
 *
 * Any thread may post a batch. It has no lock: `open` counts its pending messages, and the poster
 * adds one of its own until it has posted them all, so the count cannot reach zero early. The
 * thread that brings it to zero, the poster or the progress thread, completes the batch and frees
 * it. */
#include "messages.h"
#include "records.h"

struct batch {
    _Atomic size_t open;
    call_site site;
    callback_function *callback;
    void *arg;
    bool has_tag;
    starpu_tag_t unlocks;
};

static struct batch *batch_new(struct batch model) {
    struct batch *batch = allocate(1, sizeof *batch);
    *batch = model;
    batch->site = starpu_rigel_keep_site(model.site);
    batch->open = 1;
    return batch;
}

static void batch_leave(void *arg) {
    struct batch *batch = arg;
    if (--batch->open)
        return;
    if (batch->has_tag)
        starpu_tag_notify_from_apps_at(batch->site, batch->unlocks);
    if (batch->callback)
        batch->callback(batch->arg);
    free(batch);
}

static void batch_post(struct batch *batch, enum message_kind kind, starpu_data_handle_t handle,
                       int rank, starpu_mpi_tag_t tag, MPI_Comm comm) {
    batch->open++;
    message_post(message_for(batch->site, comm, tag, batch_leave, batch), kind, handle, rank);
}

/* ---- Task tags ------------------------------------------------------------------------------- */

static int post_array(call_site site, enum message_kind kind, unsigned count,
                      const starpu_data_handle_t *handles, const int *ranks,
                      const starpu_mpi_tag_t *tags, const MPI_Comm *comms, starpu_tag_t unlocks) {
    struct batch *batch =
        batch_new((struct batch){.site = site, .has_tag = true, .unlocks = unlocks});
    for (unsigned i = 0; i < count; i++)
        batch_post(batch, kind, handles[i], ranks[i], tags[i], comms[i]);
    batch_leave(batch);
    return 0; /* NOLINT(clang-analyzer-unix.Malloc): the last batch_leave frees it */
}

int starpu_mpi_isend_detached_unlock_tag_at(call_site site, starpu_data_handle_t handle, int to,
                                            starpu_mpi_tag_t tag, MPI_Comm comm,
                                            starpu_tag_t unlocks) {
    return post_array(site, SEND, 1, &handle, &to, &tag, &comm, unlocks);
}

int starpu_mpi_isend_detached_unlock_tag_prio_at(call_site site, starpu_data_handle_t handle,
                                                 int to, starpu_mpi_tag_t tag, int priority,
                                                 MPI_Comm comm, starpu_tag_t unlocks) {
    (void)priority;
    return post_array(site, SEND, 1, &handle, &to, &tag, &comm, unlocks);
}

int starpu_mpi_irecv_detached_unlock_tag_at(call_site site, starpu_data_handle_t handle, int from,
                                            starpu_mpi_tag_t tag, MPI_Comm comm,
                                            starpu_tag_t unlocks) {
    return post_array(site, RECEIVE, 1, &handle, &from, &tag, &comm, unlocks);
}

/* NOLINTBEGIN(readability-non-const-parameter): the signatures are StarPU's */
int starpu_mpi_isend_array_detached_unlock_tag_at(call_site site, unsigned count,
                                                  starpu_data_handle_t *handles, int *ranks,
                                                  starpu_mpi_tag_t *tags, MPI_Comm *comms,
                                                  starpu_tag_t unlocks) {
    return post_array(site, SEND, count, handles, ranks, tags, comms, unlocks);
}

int starpu_mpi_isend_array_detached_unlock_tag_prio_at(call_site site, unsigned count,
                                                       starpu_data_handle_t *handles, int *ranks,
                                                       starpu_mpi_tag_t *tags, int *priorities,
                                                       MPI_Comm *comms, starpu_tag_t unlocks) {
    (void)priorities;
    return post_array(site, SEND, count, handles, ranks, tags, comms, unlocks);
}

int starpu_mpi_irecv_array_detached_unlock_tag_at(call_site site, unsigned count,
                                                  starpu_data_handle_t *handles, int *ranks,
                                                  starpu_mpi_tag_t *tags, MPI_Comm *comms,
                                                  starpu_tag_t unlocks) {
    return post_array(site, RECEIVE, count, handles, ranks, tags, comms, unlocks);
}
/* NOLINTEND(readability-non-const-parameter) */

/* ---- Scatter and gather ---------------------------------------------------------------------- */

static int exchange_with_root(call_site site, starpu_data_handle_t *handles, int count, int root,
                              MPI_Comm comm, enum message_kind kind, struct batch model) {
    const struct group *group = group_of(site, comm);
    peer_of(site, group, root);
    model.site = site;
    struct batch *batch = batch_new(model);
    for (int i = 0; i < count; i++) {
        const struct record *record = handles[i] ? record_of(site, handles[i]) : NULL;
        if (!record || record->rank == root || record->rank == STARPU_MPI_PER_NODE ||
            (group->me != root && group->me != record->rank))
            continue;
        if (record->tag == NOT_SET)
            die(site, "handle %d has no tag: call starpu_mpi_data_register first", i);
        batch_post(batch, kind, handles[i], group->me == root ? record->rank : root, record->tag,
                   comm);
    }
    batch_leave(batch);
    return 0; /* NOLINT(clang-analyzer-unix.Malloc): the last batch_leave frees it */
}

int starpu_mpi_scatter_detached_at(call_site site, starpu_data_handle_t *handles, int count,
                                   int root, MPI_Comm comm, callback_function *sent, void *sent_arg,
                                   callback_function *received, void *received_arg) {
    bool sends = group_of(site, comm)->me == root;
    return exchange_with_root(site, handles, count, root, comm, sends ? SEND : RECEIVE,
                              (struct batch){.callback = sends ? sent : received,
                                             .arg = sends ? sent_arg : received_arg});
}

int starpu_mpi_gather_detached_at(call_site site, starpu_data_handle_t *handles, int count,
                                  int root, MPI_Comm comm, callback_function *sent, void *sent_arg,
                                  callback_function *received, void *received_arg) {
    bool sends = group_of(site, comm)->me != root;
    return exchange_with_root(site, handles, count, root, comm, sends ? SEND : RECEIVE,
                              (struct batch){.callback = sends ? sent : received,
                                             .arg = sends ? sent_arg : received_arg});
}
