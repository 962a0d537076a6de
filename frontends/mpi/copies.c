#include "copies.h"

#include "divergence.h"
#include "overlaps.h"
#include "partials.h"
#include "transfer.h"

#include <stdlib.h>

enum {
    /* A stale copy is often received again soon, as a halo is. So the latest ones keep their
     * memory, up to this much in all, which spares the system clearing new pages each time. */
    STALE_BYTES = 64 << 20,
    /* A smaller copy always keeps its memory. */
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
    UNLINK(stale, record);
    stale.bytes -= record->bytes;
    return true;
}

/* rigel_trim needs a write hold. This runs once that is granted. */
static void trim_held(void *arg, rigel_status status, const rigel_buffer *buffer) {
    (void)buffer;
    rigel_handle *handle = arg;
    if (!status) {
        rigel_trim(*handle);
        rigel_release(*handle);
    }
    free(handle);
}

/* A lenient handle's memory may also hold the value of a whole or a piece. */
static bool may_drop_contents(const struct record *record) {
    return !(record->is_lenient && record->overlaps);
}

/* Gives the memory of a stale copy back to the system, unless the program has unregistered the
 * handle since, or has put something of its own there. */
static void trim(struct record *record, struct site site) {
    rigel_handle_info info;
    if (!unlist(record) || record->has_own_value || !may_drop_contents(record))
        return;
    rigel_status status = rigel_get_handle(record->handle, &info);
    if (!status && !info.has_contents) {
        rigel_handle *handle = allocate_bytes(sizeof *handle);
        *handle = record->handle;
        if ((status = rigel_acquire_async_at(*handle, RIGEL_WRITE, trim_held, handle, site.file,
                                             site.line)))
            free(handle);
        else
            status = rigel_discard_at(record->handle, site.file, site.line);
    }
    tolerate(status);
}

/* Discards this rank's copy, and lists its memory to be given back later. */
static void drop_own(struct record *record, struct site site) {
    record->has_own_value = false;
    if (!may_drop_contents(record))
        return;
    tolerate(rigel_discard_at(record->handle, site.file, site.line));
    unlist(record);
    if (record->bytes < WORTH_TRIMMING)
        return;
    LINK_AS_NEWEST(stale, record);
    stale.bytes += record->bytes;
    while (stale.oldest && stale.bytes > STALE_BYTES)
        trim(stale.oldest, site);
}

/* Drops what the ranks other than the owner have of that kind. */
static void drop(struct record *record, enum replica_kind kind, struct site site) {
    bool is_here = record_has(record, kind, world.rank);
    record_clear(record, kind);
    if (kind == COPY && record->has_any[OWN_WRITE]) {
        record_clear(record, OWN_WRITE);
        is_here = true;
    }
    if (is_here)
        drop_own(record, site);
}

void copies_discard(struct record *record, struct site site) {
    partials_abandon(record, site);
    drop(record, COPY, site);
    drop(record, PARTIAL_RESULT, site);
    overlaps_note_write(record);
    record->has_own_value = false;
}

void copies_flush(struct record *record, struct site site) {
    drop(record, COPY, site);
    trim(record, site);
}

void copies_flush_received(struct record *record, struct site site) {
    if (record->has_any[OWN_WRITE])
        record_clear(record, COPY);
    else
        copies_flush(record, site);
}

void copies_flush_all(struct site site) {
    for (enum replica_kind kind = COPY; kind <= OWN_WRITE; kind++) {
        size_t count;
        struct record **records = records_with(kind, &count);
        for (size_t i = 0; i < count; i++)
            drop(records[i], COPY, site);
        free(records);
    }
    while (stale.oldest)
        trim(stale.oldest, site);
}

/* Contents that the program itself has put there are not discarded. */
void copies_end_outdated(struct record *record, int holder, struct site site) {
    if (!record_has(record, COPY, holder) && !record_has(record, BORDERS, holder))
        return;
    record_remove(record, COPY, holder);
    if (holder != world.rank || record->is_lenient || record->has_own_value)
        return;
    record->is_behind = true;
    drop_own(record, site);
}

void copies_forget(struct record *record) {
    unlist(record);
    record_clear(record, COPY);
    record_clear(record, OWN_WRITE);
    record_clear(record, PARTIAL_RESULT);
}

void copies_close(void) {
    while (stale.oldest)
        unlist(stale.oldest);
}

/* ---- Messages -------------------------------------------------------------------------------- */

/* This rank's end of a message between the owner and `holder`. */
static struct transfer *new_copy_transfer(enum transfer_kind kind, const struct step *step,
                                          struct record *record, int holder) {
    struct transfer *transfer = transfer_new(kind, record->handle, step->site);
    transfer_derive(transfer, step, record, holder == world.rank ? record->owner : holder);
    if (record->is_lenient && record_is_plain(record))
        transfer->fingerprint = record_fingerprint(record, holder);
    return transfer;
}

void copies_merge(const struct step *step, struct record *record) {
    if (record->has_any[PARTIAL_RESULT])
        overlaps_check_merge(record, step->site);
    else if (!record->has_any[COUNTED_ROUND])
        return;
    partials_merge(step, record);
    drop(record, PARTIAL_RESULT, step->site);
}

/* Counted rounds go first, so that each pair of ranks merges its handles in one order. */
void copies_merge_all(const struct step *step) {
    static const enum replica_kind kinds[] = {COUNTED_ROUND, PARTIAL_RESULT};
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        size_t count;
        struct record **records = records_with(kinds[k], &count);
        records_sort(records, count);
        for (size_t i = 0; i < count; i++)
            copies_merge(step, records[i]);
        free(records);
    }
}

/* ---- Accesses -------------------------------------------------------------------------------- */

/* The ranks that `rank` stands for, and whose replicas this rank tracks: any on the owner, and only
 * itself elsewhere. */
struct range {
    int first, end;
};

static struct range tracked_ranks(const struct record *record, int rank) {
    if (record->owner != world.rank)
        return rank == world.rank || rank == RIGEL_MPI_EVERY_RANK
                   ? (struct range){world.rank, world.rank + 1}
                   : (struct range){0};
    return rank == RIGEL_MPI_EVERY_RANK ? (struct range){0, world.size}
                                        : (struct range){rank, rank + 1};
}

static bool lacks_replica(const struct record *record, enum replica_kind kind, int rank) {
    return rank != record->owner && !record_has(record, kind, rank);
}

/* On the rank that gets the replica, call this after submitting what fills it. Otherwise the access
 * check could let another thread's read go first. */
static void add_replica(struct record *record, enum replica_kind kind, int rank) {
    if (rank == world.rank) {
        unlist(record);
        record->has_own_value = false;
    }
    record_add(record, kind, rank);
}

/* Whether the data on this rank is still what last travelled between the owner and `holder`. It
 * waits for the tasks that write it. */
static bool is_unchanged(struct record *record, int holder, struct site site) {
    rigel_buffer buffer;
    if (!record_is_plain(record) ||
        tolerate(rigel_acquire_at(record->handle, RIGEL_READ, &buffer, site.file, site.line)))
        return false;
    uint32_t present = payload_fingerprint(&buffer, SAMPLED_BYTES);
    rigel_release(record->handle);
    return present == *record_fingerprint(record, holder);
}

static void report_outdated(const struct step *step, const struct record *record, int holder) {
    divergence_report_mistake(
        step->site,
        "the copy of %s on rank %d is stale, since rank %d has changed the data "
        "by itself; all ranks must call rigel_mpi_flush after such a change",
        record_quoted_name(record).chars, holder, world.rank);
}

/* A replicated call needs a copy that a local write on this rank has outdated, and the other end
 * does not know. Normally that fails the job. The program of a lenient handle may have written at
 * both ends, and then both drop the copy and post a new message. If only one end does, their
 * histories differ, and the job fails with the remark. */
static void resolve_outdated(struct step *step, struct record *record, int holder) {
    if (!record->is_lenient) {
        report_outdated(step, record, holder);
    } else if (is_unchanged(record, holder, step->site)) {
        record_remove(record, OUTDATED_COPY, holder);
    } else {
        record_remove(record, COPY, holder);
        step->is_doubtful = true;
        step->remark = "since this rank has changed the data by itself after it was sent; both "
                       "must flush it after such a change, as with starpu_mpi_cache_flush";
    }
}

/* `before_hold` may be NULL: see `follows_hold` in transfer.h. */
static void send_copy(const struct step *step, struct record *record, int holder,
                      const uint32_t *before_hold) {
    bool arrives = holder == world.rank;
    if (arrives)
        overlaps_check_change(record, step->site);
    else
        add_replica(record, COPY, holder);
    struct transfer *transfer = new_copy_transfer(arrives ? RECEIVE : SEND, step, record, holder);
    transfer->follows_hold = before_hold != NULL;
    transfer->before_hold = before_hold ? *before_hold : 0;
    transfer_post(transfer);
    if (arrives) {
        overlaps_note_filled(record);
        add_replica(record, COPY, holder);
    }
}

/* Posts this rank's ends of the messages that give `rank` a current copy. */
static void bring(const struct step *step, struct record *record, int rank,
                  const uint32_t *before_hold) {
    struct range range = tracked_ranks(record, rank);
    for (int to = range.first; to < range.end; to++) {
        struct step remarked;
        bool is_outdated = record_has(record, OUTDATED_COPY, to);
        if (is_outdated) {
            remarked = *step;
            resolve_outdated(&remarked, record, to);
        }
        if (lacks_replica(record, COPY, to))
            send_copy(is_outdated ? &remarked : step, record, to, before_hold);
    }
}

static void send_border(const struct step *step, struct record *record, const struct cells *cells,
                        int holder) {
    bool arrives = holder == world.rank;
    struct border *border;
    if (arrives)
        overlaps_check_change(record, step->site);
    if (borders_prepare(record, cells, holder, step->site, &border))
        abort_job("cannot cut the border of a halo out of its piece", EXIT_FAILURE);
    if (!arrives)
        add_replica(record, BORDERS, holder);
    struct transfer *transfer = transfer_new(arrives ? RECEIVE : SEND, border->piece, step->site);
    transfer_derive(transfer, step, record, arrives ? record->owner : holder);
    transfer_post(transfer);
    border->has_travelled = true;
    if (arrives)
        add_replica(record, BORDERS, holder);
}

void copies_prepare_cells(const struct step *step, struct record *record, const struct cells *cells,
                          int rank) {
    if (record->owner == RIGEL_MPI_EVERY_RANK || borders_bytes(record, cells) == record->bytes ||
        !record_is_plain(record)) {
        copies_prepare(step, record, RIGEL_READ, rank);
        return;
    }
    if (record_is_owned_here(record))
        overlaps_check_read(record, step->site);
    copies_merge(step, record);
    struct range range = tracked_ranks(record, rank);
    for (int to = range.first; to < range.end; to++) {
        if (record_has(record, OUTDATED_COPY, to))
            report_outdated(step, record, to);
        if (lacks_replica(record, COPY, to) && !borders_cover(record, cells, to))
            send_border(step, record, cells, to);
    }
}

/* Notes a write by a replicated call. `lands_here` says whether this rank's memory gets the new
 * value. The atomic flags are read first, since that is cheaper than a store. */
static void note_write(struct record *record, bool lands_here) {
    overlaps_note_write(record);
    record_clear(record, OWN_WRITE);
    if (record->has_own_value)
        record->has_own_value = false;
    if (lands_here)
        overlaps_note_filled(record);
    else if (!record->is_behind)
        record->is_behind = true;
}

/* A rank discards its copy before its first reduction, so that its partial result starts from the
 * identity. */
static void begin_partial(const struct step *step, struct record *record, int rank) {
    struct range range = tracked_ranks(record, rank);
    drop(record, COPY, step->site);
    note_write(record, record->owner == world.rank);
    if (range.first < range.end && lacks_replica(record, PARTIAL_RESULT, world.rank))
        tolerate(rigel_discard_at(record->handle, step->site.file, step->site.line));
    partials_prepare(step, record, rank);
    for (int at = range.first; at < range.end; at++)
        if (lacks_replica(record, PARTIAL_RESULT, at))
            add_replica(record, PARTIAL_RESULT, at);
}

void copies_prepare(const struct step *step, struct record *record, rigel_mode mode, int rank) {
    if (mode != RIGEL_WRITE && (record->is_behind || record->overlaps) &&
        record_is_owned_here(record))
        overlaps_check_read(record, step->site);
    if (mode != RIGEL_READ && record->overlaps)
        overlaps_check_change(record, step->site);
    if (record->owner == RIGEL_MPI_EVERY_RANK)
        return;
    if (mode == RIGEL_REDUCTION) {
        begin_partial(step, record, rank);
        return;
    }
    copies_merge(step, record);
    if (mode & (RIGEL_READ | RIGEL_COMMUTING_WRITE))
        bring(step, record, rank, NULL);
}

void copies_conclude(const struct step *step, struct record *record, rigel_mode mode, int rank) {
    if (mode == RIGEL_REDUCTION)
        partials_conclude(record);
    if (!(mode & (RIGEL_WRITE | RIGEL_COMMUTING_WRITE)))
        return;
    bool runs_here = rank == world.rank || rank == RIGEL_MPI_EVERY_RANK;
    if (record->owner == RIGEL_MPI_EVERY_RANK) {
        if (runs_here)
            note_write(record, true);
        return;
    }
    if (runs_here)
        record_clear(record, COPY);
    else
        drop(record, COPY, step->site);
    note_write(record, runs_here || record->owner == world.rank);
    struct range range = tracked_ranks(record, rank);
    for (int at = range.first; at < range.end; at++) {
        if (!lacks_replica(record, COPY, at))
            continue;
        add_replica(record, COPY, at);
        if (at == world.rank && record->is_lenient)
            record_add(record, OWN_WRITE, at);
        if (rank != RIGEL_MPI_EVERY_RANK)
            transfer_post(new_copy_transfer(at == world.rank ? SEND : RECEIVE, step, record, at));
    }
}

void copies_conclude_hold(const struct step *step, struct record *record,
                          const rigel_buffer *held) {
    record_clear(record, COPY);
    note_write(record, true);
    if (record->owner == RIGEL_MPI_EVERY_RANK || world.size == 1)
        return;
    bool is_plain = held && record_is_plain(record);
    uint32_t before_hold = is_plain ? payload_fingerprint(held, SIZE_MAX) : 0;
    bring(step, record, RIGEL_MPI_EVERY_RANK, is_plain ? &before_hold : NULL);
}

void copies_reassign(struct record *record, int rank, struct site site) {
    if (rank == world.rank || rank == RIGEL_MPI_EVERY_RANK)
        copies_forget(record);
    drop(record, COPY, site);
    record->owner = rank;
    record->has_own_value = false;
}

void copies_move(const struct step *step, struct record *record, int rank) {
    bool was_owner = record->owner == world.rank || record->owner == RIGEL_MPI_EVERY_RANK;
    copies_prepare(step, record, RIGEL_READ, rank);
    copies_reassign(record, rank, step->site);
    if (was_owner && rank != world.rank && rank != RIGEL_MPI_EVERY_RANK)
        drop_own(record, step->site);
    trim(record, step->site);
}
