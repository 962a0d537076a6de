#include "overlaps.h"

#include "divergence.h"
#include "regions.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Whether the handle was unregistered, or its view has ended. The runtime has no call to ask that,
 * but it runs the access check only for a handle that is still in use. So this makes a harmless
 * call as LIVENESS_TEST. If check_access runs, it answers in `caller` and refuses the call, so
 * nothing is submitted. */
bool overlaps_has_ended(const struct record *record) {
    enum caller outer = caller;
    caller = LIVENESS_TEST;
    tolerate(rigel_write_back_at(record->handle, NULL, 0));
    bool was_answered = caller == LIVENESS_CONFIRMED;
    caller = outer;
    return !was_answered;
}

/* ---- The index ------------------------------------------------------------------------------- */

/* The indexed regions that overlap the handle. The caller holds the mutex, and frees the array. */
static struct region **neighbours_of(const struct record *record, size_t *count) {
    *count = 0;
    return record->region ? regions_overlapping(record->region, count) : NULL;
}

static bool is_related(const struct region *region, const struct record *record) {
    return is_same_handle(region->root, record->region->root);
}

static void destroy(struct region *region) {
    regions_remove(region);
    if (region->record)
        region->record->region = NULL;
    free(region);
}

static void count_owned_bytes(const struct record *record, bool adds) {
    for (struct record *whole = record_known(record->whole); whole;
         whole = record_known(whole->whole))
        whole->owned_bytes += adds ? record->bytes : -record->bytes;
}

static void add_to_index(struct record *record) {
    size_t count;
    struct region **others = neighbours_of(record, &count);
    for (size_t i = 0; i < count; i++)
        if (others[i]->record)
            others[i]->record->overlaps = true;
    free(others);
    record->overlaps = count > 0;
    regions_add(record->region);
    count_owned_bytes(record, true);
}

/* A handle that was registered without a buffer has no memory yet, but gets it when it is cut. */
void overlaps_locate(struct record *record) {
    rigel_replica_info host;
    if (tolerate(rigel_get_replica(record->handle, RIGEL_HOST, &host)) || !host.buffer.ptr ||
        !record->bytes)
        return;
    pthread_mutex_lock(&mutex);
    const struct record *whole = record_known(record->whole);
    if (!record->region) {
        record->region = allocate_bytes(sizeof *record->region);
        *record->region =
            (struct region){.memory = host.buffer,
                            .root = whole && whole->region ? whole->region->root : record->handle,
                            .record = record};
        if (record->owner != RIGEL_MPI_NO_RANK)
            add_to_index(record);
    }
    pthread_mutex_unlock(&mutex);
}

/* `sought` may be NULL. The caller holds the mutex. */
static struct record **relatives_at(const struct region *sought, size_t *count, bool *has_hole) {
    size_t found = 0;
    struct region **others = sought ? regions_overlapping(sought, &found) : NULL;
    struct record **relatives = allocate(found, sizeof(struct record *));
    *count = 0;
    for (size_t i = 0; i < found; i++) {
        if (!is_same_handle(others[i]->root, sought->root))
            continue;
        if (others[i]->record)
            relatives[(*count)++] = others[i]->record;
        else if (has_hole)
            *has_hole = true;
    }
    free(others);
    return relatives;
}

struct record **overlaps_relatives(const struct record *record, size_t *count, bool *has_hole) {
    pthread_mutex_lock(&mutex);
    struct record **relatives = relatives_at(record->region, count, has_hole);
    pthread_mutex_unlock(&mutex);
    return relatives;
}

struct record **overlaps_within(const struct record *root, const rigel_buffer *memory,
                                size_t *count, bool *has_hole) {
    struct region sought = {.memory = *memory, .root = root->handle};
    pthread_mutex_lock(&mutex);
    struct record **relatives =
        relatives_at(buffer_bytes(*memory) ? &sought : NULL, count, has_hole);
    pthread_mutex_unlock(&mutex);
    return relatives;
}

/* Removes the holes that the handle overlaps, and with `ends_all` its relatives too. The caller
 * holds the mutex. */
static void clear_around(const struct record *record, bool ends_all) {
    size_t count;
    struct region **others = neighbours_of(record, &count);
    for (size_t i = 0; i < count; i++)
        if (is_related(others[i], record) && (ends_all || !others[i]->record))
            destroy(others[i]);
    free(others);
}

static void fill_holes(const struct record *record) {
    pthread_mutex_lock(&mutex);
    clear_around(record, false);
    pthread_mutex_unlock(&mutex);
}

void overlaps_note_end(struct record *record) {
    pthread_mutex_lock(&mutex);
    if (record->overlaps || record->owner == RIGEL_MPI_NO_RANK)
        clear_around(record, true);
    if (record->region)
        destroy(record->region);
    pthread_mutex_unlock(&mutex);
}

static void report_lost_results(const struct record *record, struct site site) {
    divergence_report_mistake(
        site,
        "the view of %s was ended while other ranks had partial results of it; call "
        "rigel_mpi_wait_all before rigel_unpartition",
        record_quoted_name(record).chars);
}

void overlaps_retire(struct record *record, struct site site) {
    if (record->has_any[PARTIAL_RESULT] && record->whole.generation)
        report_lost_results(record, site);
    pthread_mutex_lock(&mutex);
    struct region *region = record->region;
    bool is_piece = region && region->is_indexed && record->whole.generation;
    if (is_piece)
        count_owned_bytes(record, false);
    if (is_piece && record_is_stale(record)) {
        region->record = NULL;
        record->region = NULL;
    } else if (region) {
        destroy(region);
    }
    pthread_mutex_unlock(&mutex);
    for (enum replica_kind kind = 0; kind < REPLICA_KINDS; kind++)
        record_clear(record, kind);
}

void overlaps_close(void) {
    size_t cursor = 0;
    for (struct record *record; (record = record_next(&cursor));)
        if (record->region)
            destroy(record->region);
    while (regions_any())
        destroy(regions_any());
}

/* ---- What is allowed ------------------------------------------------------------------------- */

/* Handles that every rank owns never travel, so they may overlap each other. */
static bool are_both_local(int owner, int other) {
    return owner == RIGEL_MPI_EVERY_RANK && other == RIGEL_MPI_EVERY_RANK;
}

rigel_status overlaps_admit(struct record *record, int owner, struct site site) {
    size_t count = 0;
    rigel_status status = RIGEL_OK;
    struct record **relatives =
        record->is_lenient ? NULL : overlaps_relatives(record, &count, NULL);
    for (size_t i = 0; !status && i < count; i++) {
        if (overlaps_has_ended(relatives[i]))
            overlaps_retire(relatives[i], site);
        else if (!are_both_local(owner, relatives[i]->owner))
            status =
                refuse(RIGEL_EINVAL, site,
                       "%s overlaps %s, which has an owner. Give owners either to a whole or "
                       "to the pieces of one view, and end that view with rigel_unpartition "
                       "before you change to another",
                       record_quoted_name(record).chars, record_quoted_name(relatives[i]).chars);
    }
    free(relatives);
    if (status)
        return status;
    pthread_mutex_lock(&mutex);
    record->owner = owner;
    if (record->region)
        add_to_index(record);
    pthread_mutex_unlock(&mutex);
    return RIGEL_OK;
}

bool overlaps_lies_in_owned(const struct record *record) {
    const struct record *above = record;
    while (above && above->owner == RIGEL_MPI_NO_RANK)
        above = record_known(above->whole);
    return above && above != record;
}

static bool has_unowned_writes(const struct record *record) {
    while (record && !record->has_unowned_writes)
        record = record_known(record->whole);
    return record != NULL;
}

bool overlaps_forbid_read(const struct record *record, struct text *reason) {
    if (record->is_behind) {
        text_add(reason,
                 "rank %d was made the owner of %s, but a task on another rank wrote it last; "
                 "change the owner with rigel_mpi_move",
                 world.rank, record_quoted_name(record).chars);
        return true;
    }
    if (!record->overlaps || has_unowned_writes(record))
        return false;
    size_t count;
    bool lacks_part = false;
    struct record **relatives = overlaps_relatives(record, &count, &lacks_part);
    for (size_t i = 0; i < count; i++)
        lacks_part |= relatives[i]->is_behind;
    free(relatives);
    if (lacks_part)
        text_add(reason,
                 "rank %d owns %s, but lacks a part of it that another rank has owned as a piece "
                 "or a whole; bring that here first, with rigel_mpi_gather",
                 world.rank, record_quoted_name(record).chars);
    return lacks_part;
}

bool overlaps_forbid_change(const struct record *record, struct text *reason) {
    if (!record->overlaps || record->is_lenient)
        return false;
    size_t count;
    const struct record *conflicting = NULL;
    pthread_mutex_lock(&mutex);
    struct region **others = neighbours_of(record, &count);
    for (size_t i = 0; !conflicting && i < count; i++)
        if (others[i]->record && !are_both_local(record->owner, others[i]->record->owner))
            conflicting = others[i]->record;
    pthread_mutex_unlock(&mutex);
    free(others);
    if (conflicting)
        text_add(reason,
                 "%s and %s have owners and overlap in the memory of rank %d, so neither can be "
                 "written or received there; cut one handle with rigel_partition instead",
                 record_quoted_name(record).chars, record_quoted_name(conflicting).chars,
                 world.rank);
    return conflicting != NULL;
}

static void report_if(bool forbids(const struct record *, struct text *),
                      const struct record *record, struct site site) {
    struct text reason;
    reason.length = 0;
    if (forbids(record, &reason))
        divergence_report_mistake(site, "%s", reason.chars);
}

void overlaps_check_read(const struct record *record, struct site site) {
    report_if(overlaps_forbid_read, record, site);
}

void overlaps_check_change(const struct record *record, struct site site) {
    report_if(overlaps_forbid_change, record, site);
}

void overlaps_check_merge(const struct record *record, struct site site) {
    if (record->whole.generation && overlaps_has_ended(record))
        report_lost_results(record, site);
}

void overlaps_check_writes_through_wholes(struct site site) {
    size_t count;
    struct record **pieces = records_with(WRITE_THROUGH_WHOLE, &count);
    for (size_t i = 0; i < count; i++) {
        record_clear(pieces[i], WRITE_THROUGH_WHOLE);
        if (overlaps_has_ended(pieces[i]))
            overlaps_retire(pieces[i], site);
        else
            divergence_report_mistake(
                site,
                "rank %d has written the whole of %s with a call of rigel.h, but rank "
                "%d owns that piece; write the pieces, with rigel_mpi_submit or "
                "rigel_mpi_acquire",
                world.rank, record_quoted_name(pieces[i]).chars, pieces[i]->owner);
    }
    free(pieces);
}

/* ---- What has happened ----------------------------------------------------------------------- */

/* Only lenient handles have relatives that may be written. Both ends of each copy run this, so they
 * still agree on it. */
void overlaps_note_write(const struct record *record) {
    if (!record->overlaps)
        return;
    size_t count;
    struct record **relatives = overlaps_relatives(record, &count, NULL);
    for (size_t i = 0; i < count; i++)
        record_clear(relatives[i], COPY);
    free(relatives);
    fill_holes(record);
}

/* The value may fill only a part of a relative. That counts as current all the same, since the
 * opposite guess could fail a correct program. */
void overlaps_note_filled(struct record *record) {
    if (record->is_behind)
        record->is_behind = false;
    if (!record->overlaps && record->owner != RIGEL_MPI_NO_RANK)
        return;
    size_t count;
    struct record **relatives = overlaps_relatives(record, &count, NULL);
    for (size_t i = 0; i < count; i++)
        relatives[i]->is_behind = false;
    free(relatives);
    fill_holes(record);
}
