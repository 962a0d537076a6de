#include "copies.h"

#include "transfer.h"

#include <stdlib.h>

enum {
    /* A copy that is rewritten is often received again soon, as a halo is. So the latest stale ones
     * keep their memory, up to this much, which spares the system clearing it each time. */
    STALE_BYTES = 64 << 20,
    WORTH_TRIMMING = 16 << 10
};

static struct {
    struct record *oldest, *newest;
    size_t bytes;
} stale;

/* ---- The memory of stale copies -------------------------------------------------------------- */

static bool unlist(struct record *record) {
    if (!record->older && stale.oldest != record)
        return false;
    *(record->older ? &record->older->newer : &stale.oldest) = record->newer;
    *(record->newer ? &record->newer->older : &stale.newest) = record->older;
    record->older = record->newer = NULL;
    stale.bytes -= record->bytes;
    return true;
}

static void trim_held(void *arg, rigel_status status, const rigel_buffer *buffer) {
    (void)buffer;
    rigel_handle *handle = arg;
    if (!status) {
        rigel_trim(*handle);
        rigel_release(*handle);
    }
    free(handle);
}

/* The program may have unregistered the handle since, or put something of its own there. */
static void trim(struct record *record, struct site site) {
    rigel_handle_info info;
    if (!unlist(record))
        return;
    rigel_status status = rigel_get_handle(record->handle, &info);
    if (!status && !info.has_contents) {
        rigel_handle *handle = allocate(sizeof *handle);
        *handle = record->handle;
        if ((status = rigel_acquire_async_at(*handle, RIGEL_WRITE, trim_held, handle, site.file,
                                             site.line)))
            free(handle);
        else
            status = rigel_discard_at(record->handle, site.file, site.line);
    }
    ignore(status);
}

static void drop_own(struct record *record, struct site site) {
    ignore(rigel_discard_at(record->handle, site.file, site.line));
    unlist(record);
    if (record->bytes < WORTH_TRIMMING)
        return;
    record->older = stale.newest;
    *(stale.newest ? &stale.newest->newer : &stale.oldest) = record;
    stale.newest = record;
    stale.bytes += record->bytes;
    while (stale.oldest && stale.bytes > STALE_BYTES)
        trim(stale.oldest, site);
}

void copies_drop(struct record *record, enum share kind, struct site site) {
    if (record_has(record, kind, world.rank))
        drop_own(record, site);
    record_clear(record, kind);
}

void copies_flush(struct record *record, struct site site) {
    copies_drop(record, COPY, site);
    trim(record, site);
}

void copies_forget(struct record *record) {
    unlist(record);
    record_clear(record, COPY);
    record_clear(record, PARTIAL_RESULT);
}

void copies_close(void) {
    while (stale.oldest)
        unlist(stale.oldest);
}

/* ---- Messages -------------------------------------------------------------------------------- */

static void post(enum duty duty, const struct step *step, const struct record *record, int peer) {
    struct transfer *transfer = transfer_new(duty, record->handle, step->site);
    transfer_derive(transfer, step, record, peer);
    transfer_post(transfer);
}

/* A partial result goes by its shape, and the first one fills a handle that has no value. */
static void post_partial(enum duty duty, const struct step *step, const struct record *record,
                         int peer) {
    struct transfer *transfer = transfer_new(duty, record->handle, step->site);
    transfer->packing = (rigel_mpi_packing){0};
    if (duty == RECEIVE && transfer->info.has_contents)
        transfer->duty = COMBINE;
    transfer_derive(transfer, step, record, peer);
    transfer_post(transfer);
}

void copies_merge(const struct step *step, struct record *record) {
    if (!record->is_shared[PARTIAL_RESULT])
        return;
    if (record->owner != world.rank)
        post_partial(SEND, step, record, record->owner);
    for (int rank = 0; record->owner == world.rank && rank < world.size; rank++)
        if (record_has(record, PARTIAL_RESULT, rank))
            post_partial(RECEIVE, step, record, rank);
    copies_drop(record, PARTIAL_RESULT, step->site);
}

static int by_id(const void *a, const void *b) {
    uint64_t left = (*(struct record *const *)a)->label.id;
    uint64_t right = (*(struct record *const *)b)->label.id;
    return (left > right) - (left < right);
}

/* The table's order differs from rank to rank. */
void copies_merge_all(const struct step *step) {
    size_t count = 0, cursor = 0;
    for (struct record *record; (record = record_next(&cursor));)
        count += record->is_shared[PARTIAL_RESULT];
    struct record **records = allocate_zeroed(count, sizeof(struct record *));
    count = cursor = 0;
    for (struct record *record; (record = record_next(&cursor));)
        if (record->is_shared[PARTIAL_RESULT])
            records[count++] = record;
    qsort(records, count, sizeof(struct record *), by_id);
    for (size_t i = 0; i < count; i++)
        copies_merge(step, records[i]);
    free(records);
}

/* ---- Accesses -------------------------------------------------------------------------------- */

/* The ranks among `rank`, the owner apart, whose share this rank keeps track of. */
struct span {
    int first, end;
};

static struct span tracked(const struct record *record, int rank) {
    if (record->owner != world.rank)
        return rank == world.rank || rank == RIGEL_MPI_EVERY_RANK
                   ? (struct span){world.rank, world.rank + 1}
                   : (struct span){0};
    return rank == RIGEL_MPI_EVERY_RANK ? (struct span){0, world.size}
                                        : (struct span){rank, rank + 1};
}

/* Says whether that is news. */
static bool give_share(struct record *record, enum share kind, int rank) {
    if (rank == record->owner || record_has(record, kind, rank))
        return false;
    if (rank == world.rank)
        unlist(record);
    record_add(record, kind, rank);
    return true;
}

static void bring(const struct step *step, struct record *record, int rank) {
    struct span span = tracked(record, rank);
    for (int to = span.first; to < span.end; to++)
        if (give_share(record, COPY, to))
            post(to == world.rank ? RECEIVE : SEND, step, record,
                 to == world.rank ? record->owner : to);
}

/* A reduction into data without contents starts from the identity. */
static void begin_partial(const struct step *step, struct record *record, int rank) {
    struct span span = tracked(record, rank);
    copies_drop(record, COPY, step->site);
    for (int at = span.first; at < span.end; at++)
        if (give_share(record, PARTIAL_RESULT, at) && at == world.rank)
            ignore(rigel_discard_at(record->handle, step->site.file, step->site.line));
}

void copies_prepare(const struct step *step, struct record *record, rigel_mode mode, int rank) {
    if (record->owner == RIGEL_MPI_EVERY_RANK)
        return;
    if (mode == RIGEL_REDUCTION) {
        begin_partial(step, record, rank);
        return;
    }
    copies_merge(step, record);
    if (mode & (RIGEL_READ | RIGEL_COMMUTING_WRITE))
        bring(step, record, rank);
}

void copies_conclude(const struct step *step, struct record *record, rigel_mode mode, int rank) {
    if (record->owner == RIGEL_MPI_EVERY_RANK || !(mode & (RIGEL_WRITE | RIGEL_COMMUTING_WRITE)))
        return;
    if (rank == world.rank || rank == RIGEL_MPI_EVERY_RANK)
        record_clear(record, COPY);
    else
        copies_drop(record, COPY, step->site);
    struct span span = tracked(record, rank);
    for (int at = span.first; at < span.end; at++)
        if (give_share(record, COPY, at) && rank != RIGEL_MPI_EVERY_RANK)
            post(at == world.rank ? SEND : RECEIVE, step, record,
                 at == world.rank ? record->owner : at);
}

void copies_reassign(struct record *record, int rank, struct site site) {
    if (rank == world.rank || rank == RIGEL_MPI_EVERY_RANK)
        copies_forget(record);
    copies_drop(record, COPY, site);
    record->owner = rank;
}

void copies_move(const struct step *step, struct record *record, int rank) {
    bool was_owner = record->owner == world.rank || record->owner == RIGEL_MPI_EVERY_RANK;
    copies_prepare(step, record, RIGEL_READ, rank);
    copies_reassign(record, rank, step->site);
    if (was_owner && rank != world.rank && rank != RIGEL_MPI_EVERY_RANK)
        drop_own(record, step->site);
    trim(record, step->site);
}
