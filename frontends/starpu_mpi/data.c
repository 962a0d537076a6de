#include "data.h"

#include "packing.h"
#include "reduction.h"

/* Counts the flushes of all data, each of which voids every record's `delivered`. */
static uint64_t flushes_of_all;

/* ---- Records --------------------------------------------------------------------------------- */

static void end_record(struct starpu_rigel_attachment *attachment) {
    struct record *record = (struct record *)attachment;
    reduction_end(record);
    free(record->delivered);
    free(record);
}

/* The caller holds the order lock. */
static struct record *find_or_add(call_site site, starpu_data_handle_t handle) {
    struct record *record = record_find(site, handle);
    if (record)
        return record;
    struct starpu_rigel_handle_info info = starpu_rigel_get_handle_info(site, handle);
    record = allocate(1, sizeof *record);
    *record = (struct record){.attachment.end = end_record,
                              .handle = handle,
                              .rigel = info.rigel,
                              .rank = NOT_SET,
                              .tag = NOT_SET};
    *info.attachment = &record->attachment;
    return record;
}

static bool is_known_to_rigel(const struct record *record) {
    return record && job.is_up && rigel_mpi_owner(record->rigel) != RIGEL_MPI_NO_RANK;
}

void starpu_mpi_data_set_tag_at(call_site site, starpu_data_handle_t handle, starpu_mpi_tag_t tag) {
    order_lock(site);
    struct record *record = find_or_add(site, handle);
    record->tag = tag;
    if (is_known_to_rigel(record))
        record_publish_tag(site, record);
    order_unlock();
}

void starpu_mpi_data_set_rank_comm_at(call_site site, starpu_data_handle_t handle, int rank,
                                      MPI_Comm comm) {
    if (rank < 0 && rank != NOT_SET && rank != STARPU_MPI_PER_NODE)
        die(site, "there is no rank %d", rank);
    order_lock(site);
    struct record *record = find_or_add(site, handle);
    bool moves = record->rank != rank && is_known_to_rigel(record);
    if (moves) {
        reduction_merge(site, record);
        record_forget_deliveries(record);
    }
    record->comm = comm;
    record->rank = rank;
    if (moves && rank != NOT_SET)
        record_in(site, group_of(site, comm), handle);
    if (is_known_to_rigel(record))
        record_publish_tag(site, record); /* its communicator may have changed */
    order_unlock();
}

void starpu_mpi_data_register_comm_at(call_site site, starpu_data_handle_t handle,
                                      starpu_mpi_tag_t tag, int rank, MPI_Comm comm) {
    if (tag != NOT_SET)
        starpu_mpi_data_set_tag_at(site, handle, tag);
    if (rank != NOT_SET)
        starpu_mpi_data_set_rank_comm_at(site, handle, rank, comm);
}

int starpu_mpi_data_get_rank(starpu_data_handle_t handle) {
    const struct record *record = record_find(UNSITED, handle);
    return record ? record->rank : NOT_SET;
}

starpu_mpi_tag_t starpu_mpi_data_get_tag(starpu_data_handle_t handle) {
    const struct record *record = record_find(UNSITED, handle);
    return record ? record->tag : NOT_SET;
}

/* ---- Copies ---------------------------------------------------------------------------------- */

static bool was_delivered(const struct record *record, int peer) {
    return record->delivered && record->delivered_in == flushes_of_all && record->delivered[peer];
}

static bool has_copy(const struct record *record, int peer) {
    return was_delivered(record, peer) || rigel_mpi_has_copy(record->rigel, peer);
}

/* Makes librigel-mpi forget the copies, by changing the owner and back. Unlike a flush, this leaves
 * each rank its value. */
static void forget_copies(call_site site, const struct record *record) {
    int owner = rigel_mpi_owner(record->rigel);
    REQUIRE(site, rigel_mpi_set_owner_at, record->rigel, RIGEL_MPI_EVERY_RANK);
    REQUIRE(site, rigel_mpi_set_owner_at, record->rigel, owner);
}

/* Says whether a message is needed, and readies this rank's end of it. On the receiver,
 * starpu_rigel_handle tells librigel-starpu that the data will be written behind its back. */
static bool prepare_message(call_site site, struct record *record, int peer) {
    if (rigel_mpi_has_copy(record->rigel, peer))
        return false;
    if (peer == job.me) {
        starpu_rigel_handle(record->handle);
    } else {
        require_value(site, record->handle);
        count_bytes_sent(peer, record->handle);
    }
    return true;
}

/* rigel_mpi_fetch is called even if the rank has a copy, since it checks that the copy is still
 * current. */
bool record_bring(call_site site, const struct group *group, struct record *record, int rank) {
    bool is_involved = false;
    if (rank == STARPU_MPI_PER_NODE) {
        for (int each = 0; each < group->size; each++)
            is_involved |= record_bring(site, group, record, each);
        return is_involved;
    }
    int peer = peer_of(site, group, rank);
    if ((rank == group->me || record->rank == group->me) && !was_delivered(record, peer)) {
        is_involved = prepare_message(site, record, peer);
        REQUIRE(site, rigel_mpi_fetch_at, record->rigel, peer);
    }
    return is_involved;
}

/* librigel-mpi allows only one open plan, but a program may build several tasks before it calls
 * post_build for any. So each write gets a plan of its own, which is opened and closed here. */
void record_written(call_site site, const struct group *group, struct record *record, int rank,
                    const char *task, const char *failure) {
    rigel_mpi_plan plan = {.name = task,
                           .data = &(rigel_access){record->rigel, RIGEL_WRITE},
                           .count = 1,
                           .rank = peer_or_all(site, group, rank)};
    bool travels = rank != record->rank && rank >= 0 && record->rank >= 0;
    if (travels && rank == group->me)
        count_bytes_sent(group->peers[record->rank], record->handle);
    if (travels && record->rank == group->me)
        starpu_rigel_handle(record->handle);
    REQUIRE(site, rigel_mpi_before_task_at, &plan, sizeof plan);
    if (failure)
        rigel_fail(failure);
    rigel_status outcome = failure ? RIGEL_ENOWORKER : RIGEL_OK;
    rigel_status status =
        rigel_mpi_after_task_at(&plan, sizeof plan, outcome, site.file, site.line);
    require(status == outcome ? RIGEL_OK : status);
    record_forget_deliveries(record);
    if (rank == record->rank)
        return;
    /* Programs read what the writer wrote, but do not expect it to be cached: the owner may change
     * the data with no flush. A task that could not run has left nothing to read. */
    if (failure)
        record_flush(site, record);
    else
        record_flush_received(site, record);
}

void drop_received(call_site site, starpu_data_handle_t handle) {
    struct record *record = handle ? record_find(site, handle) : NULL;
    if (is_known_to_rigel(record))
        record_flush_received(site, record);
}

static bool fetch(call_site site, const struct group *group, starpu_data_handle_t handle,
                  int rank) {
    order_lock(site);
    struct record *record = record_in(site, group, handle);
    reduction_merge(site, record);
    bool is_involved = record_bring(site, group, record, rank);
    /* Other ranks have no copy to forget, and a flush must still find what they wrote. */
    bool is_end = rank == STARPU_MPI_PER_NODE || rank == group->me || record->rank == group->me;
    if (!job.keeps_copies && is_end)
        forget_copies(site, record);
    order_unlock();
    return is_involved;
}

int starpu_mpi_get_data_on_node_at(call_site site, MPI_Comm comm, starpu_data_handle_t handle,
                                   int rank) {
    const struct group *group = group_of(site, comm);
    bool is_involved = fetch(site, group, handle, rank);
    /* The receiver waits for the value. The sender waits too, unless the program may call MPI while
     * messages are pending. */
    if (rank == group->me ? record_of(site, handle)->rank != rank && has_value(site, handle)
                          : is_involved && !job.shares_mpi) {
        die_if(starpu_data_acquire_at(site, handle, rank == group->me ? STARPU_R : STARPU_RW));
        starpu_data_release_at(site, handle);
    }
    return 0;
}

int starpu_mpi_get_data_on_node_detached_at(call_site site, MPI_Comm comm,
                                            starpu_data_handle_t handle, int rank,
                                            callback_function *callback, void *arg) {
    static struct starpu_codelet arrival = {
        .where = STARPU_NOWHERE, .nbuffers = 1, .modes = {STARPU_R}, .name = "arrival"};
    const struct group *group = group_of(site, comm);
    if (fetch(site, group, handle, rank) && rank == group->me && callback)
        die_if(starpu_task_insert_at(site, &arrival, STARPU_R, handle,
                                     STARPU_CALLBACK_WITH_ARG_NFREE, callback, arg, 0));
    return 0;
}

int starpu_mpi_get_data_on_all_nodes_detached_at(call_site site, MPI_Comm comm,
                                                 starpu_data_handle_t handle) {
    fetch(site, group_of(site, comm), handle, STARPU_MPI_PER_NODE);
    return 0;
}

/* The old owner drops its value, unless that is in memory which the program gave it. */
void starpu_mpi_data_migrate_at(call_site site, MPI_Comm comm, starpu_data_handle_t handle,
                                int rank) {
    const struct group *group = group_of(site, comm);
    order_lock(site);
    struct record *record = record_in(site, group, handle);
    bool leaves = record->rank == group->me && rank != group->me && rank != STARPU_MPI_PER_NODE;
    reduction_merge(site, record);
    record_bring(site, group, record, rank);
    starpu_mpi_data_set_rank_comm_at(site, handle, rank, comm);
    if (leaves && starpu_data_get_home_node(handle) == -1)
        starpu_data_invalidate_submit_at(site, handle);
    order_unlock();
}

/* ---- The program's control of the copies ----------------------------------------------------- */

int starpu_mpi_cache_is_enabled(void) {
    return job.keeps_copies;
}

int starpu_mpi_cache_set_at(call_site site, int is_enabled) {
    require_up(site);
    if (!is_enabled)
        starpu_mpi_cache_flush_all_data_at(site, job.comm);
    job.keeps_copies = is_enabled;
    return 0;
}

void starpu_mpi_cache_flush_at(call_site site, MPI_Comm comm, starpu_data_handle_t handle) {
    (void)comm;
    order_lock(site);
    struct record *record = handle ? record_find(site, handle) : NULL;
    if (is_known_to_rigel(record))
        record_flush(site, record);
    order_unlock();
}

void starpu_mpi_cache_flush_all_data_at(call_site site, MPI_Comm comm) {
    (void)comm;
    require_up(site);
    order_lock(site);
    flushes_of_all++;
    require(rigel_mpi_flush_all_at(site.file, site.line));
    order_unlock();
}

/* Whether the copy on `rank` is cached, or that on this rank if `rank` is NOT_SET. With `delivers`
 * it counts as cached from now on, because the program is about to move it itself. */
static bool query_cache(call_site site, starpu_data_handle_t handle, int rank, bool delivers) {
    require_up(site);
    order_lock(site);
    struct record *record = record_find(site, handle);
    bool answer = false;
    if (job.keeps_copies && record && record->rank >= 0 &&
        (delivers || is_known_to_rigel(record))) {
        const struct group *group = group_of(site, record->comm);
        if (!is_known_to_rigel(record))
            record_in(site, group, handle);
        int peer = rank == NOT_SET ? job.me : peer_of(site, group, rank);
        int owner = rigel_mpi_owner(record->rigel);
        answer = (rank == NOT_SET || owner == job.me) && peer != owner && has_copy(record, peer);
        if (record->delivered_in != flushes_of_all)
            record_forget_deliveries(record);
        record->delivered_in = flushes_of_all;
        if (delivers && !record->delivered)
            record->delivered = allocate((size_t)job.size, sizeof *record->delivered);
        if (delivers)
            record->delivered[peer] = true;
    }
    order_unlock();
    return answer;
}

int starpu_mpi_cached_receive(starpu_data_handle_t handle) {
    return query_cache(UNSITED, handle, NOT_SET, false);
}

int starpu_mpi_cached_receive_set(starpu_data_handle_t handle) {
    return query_cache(UNSITED, handle, NOT_SET, true);
}

int starpu_mpi_cached_send(starpu_data_handle_t handle, int rank) {
    return query_cache(UNSITED, handle, rank, false);
}

int starpu_mpi_cached_send_set(starpu_data_handle_t handle, int rank) {
    return query_cache(UNSITED, handle, rank, true);
}

static void clear_side(call_site site, starpu_data_handle_t handle, bool of_owner) {
    order_lock(site);
    struct record *record = record_find(site, handle);
    if (is_known_to_rigel(record) && (rigel_mpi_owner(record->rigel) == job.me) == of_owner)
        record_flush_received(site, record);
    order_unlock();
}

void starpu_mpi_cached_receive_clear(starpu_data_handle_t handle) {
    clear_side(UNSITED, handle, false);
}

void starpu_mpi_cached_send_clear(starpu_data_handle_t handle) {
    clear_side(UNSITED, handle, true);
}
