#include "access_check.h"

#include "copies.h"
#include "divergence.h"
#include "overlaps.h"

#include <stdlib.h>

/* What a call does to the contents. */
struct effect {
    bool reads, changes;
    bool reduces, discards, unregisters;
};

static struct effect effect_of(rigel_use use, const rigel_access *access) {
    unsigned mode = use == RIGEL_USE_TASK || use == RIGEL_USE_HOLD ? access->mode : 0;
    return (struct effect){.reads = mode & (RIGEL_READ | RIGEL_COMMUTING_WRITE | RIGEL_REDUCTION),
                           .changes =
                               use == RIGEL_USE_DISCARD ||
                               mode & (RIGEL_WRITE | RIGEL_COMMUTING_WRITE | RIGEL_REDUCTION),
                           .reduces = mode == RIGEL_REDUCTION,
                           .discards = use == RIGEL_USE_DISCARD,
                           .unregisters = use == RIGEL_USE_UNREGISTER};
}

/* ---- Reasons to refuse. Each function says whether it has added one. ------------------------- */

static bool lacks_partial_results(const struct record *record, struct effect effect,
                                  struct text *reason) {
    if (!record->has_any[PARTIAL_RESULT])
        return false;
    text_add(reason, "the ranks' partial results of %s are not merged yet; all ranks must %s",
             record_quoted_name(record).chars,
             effect.unregisters ? "call rigel_mpi_unregister instead"
             : effect.discards
                 ? "call rigel_mpi_discard instead"
                 : "use rigel_mpi_acquire or rigel_mpi_submit, or call rigel_mpi_fetch first");
    return true;
}

static bool lacks_value(const struct record *record, struct text *reason) {
    if (record_is_owned_here(record))
        return overlaps_forbid_read(record, reason);
    /* An explicit send may read what the program has registered on this rank, until a write on
     * another rank makes that old. */
    if (!record_is_stale(record) || (caller == MESSAGE && !record->is_behind))
        return false;
    text_add(reason,
             "rank %d owns %s, and rank %d has no current copy; all ranks must use "
             "rigel_mpi_acquire or rigel_mpi_submit, or call rigel_mpi_fetch first",
             record->owner, record_quoted_name(record).chars, world.rank);
    return true;
}

static bool would_lose_write(const struct record *record, struct effect effect,
                             struct text *reason) {
    if (record_is_owned_here(record) || record->has_own_value || effect.discards ||
        caller == MESSAGE)
        return false;
    text_add(reason,
             "rank %d owns %s, and would never see what rank %d writes to its copy; all ranks "
             "must use rigel_mpi_acquire or rigel_mpi_submit",
             record->owner, record_quoted_name(record).chars, world.rank);
    return true;
}

/* Once the job has failed, any data may come from a stale copy, or may lack a message that never
 * came. */
static bool job_has_failed(const struct record *record, struct text *reason) {
    const char *diagnosis = record->owner == RIGEL_MPI_EVERY_RANK ? NULL : divergence_failure();
    if (diagnosis)
        text_add(reason, "%s", diagnosis);
    return diagnosis != NULL;
}

/* `is_through_whole`: the call names a whole that has the handle as a piece. */
static bool forbids(const struct record *record, struct effect effect, bool is_through_whole,
                    struct text *reason) {
    /* The partial results of a counted round are not in the handle, so a plan can only reduce. */
    if (record->is_planned)
        return record->has_any[COUNTED_ROUND] && !effect.reduces &&
               lacks_partial_results(record, effect, reason);
    if (record->is_lenient)
        return false;
    bool contributes = effect.reduces && record->has_any[PARTIAL_RESULT] && !is_through_whole;
    return (effect.reads && job_has_failed(record, reason)) ||
           (!contributes &&
            (lacks_partial_results(record, effect, reason) ||
             (effect.changes && !is_through_whole && would_lose_write(record, effect, reason)) ||
             (effect.reads && lacks_value(record, reason)) ||
             (effect.changes && !effect.discards && overlaps_forbid_change(record, reason))));
}

/* ---- A handle with an owner, or a piece of it ------------------------------------------------ */

static void outdate_relatives(const struct record *record) {
    size_t count;
    struct record **relatives = overlaps_relatives(record, &count, NULL);
    for (size_t i = 0; i < count; i++)
        record_outdate(relatives[i]);
    free(relatives);
}

/* `is_named`: the call names the handle itself, and not a piece of it. */
static void note_change(struct record *record, struct effect effect, bool is_named) {
    record_outdate(record);
    if (record->is_lenient && !is_named)
        return;
    if (record->overlaps)
        outdate_relatives(record);
    if (!effect.reads && is_named)
        overlaps_note_filled(record);
    else if (record->is_lenient)
        record->is_behind = false;
    if (!record_is_owned_here(record) && (caller == MESSAGE || effect.discards))
        record->has_own_value = !effect.discards;
}

/* ---- A whole whose pieces have owners -------------------------------------------------------- */

/* A local call writes the whole, and so this piece. If another rank owns the piece, see
 * overlaps_check_writes_through_wholes. */
static void note_change_of_piece(struct record *piece, struct effect effect) {
    record_outdate(piece);
    if (piece->is_lenient || record_is_owned_here(piece) || piece->is_planned || effect.discards)
        return;
    piece->has_own_value = true;
    if (caller != MESSAGE)
        record_add(piece, WRITE_THROUGH_WHOLE, world.rank);
}

/* Checks a call on a whole against each of its pieces. Returns true if it is refused. */
static bool check_whole(struct record *whole, struct effect effect, struct text *reason) {
    size_t count;
    bool has_hole = false, is_refused = false;
    struct record **pieces = overlaps_relatives(whole, &count, &has_hole);
    for (size_t i = 0; !is_refused && i < count; i++)
        is_refused = forbids(pieces[i], effect, true, reason);
    if (!is_refused && has_hole && effect.reads && !whole->is_lenient) {
        text_add(reason,
                 "rank %d lacks a part of %s that another rank has owned as a piece; call "
                 "rigel_mpi_gather before rigel_unpartition",
                 world.rank, record_quoted_name(whole).chars);
        is_refused = true;
    }
    for (size_t i = 0; !is_refused && effect.changes && i < count; i++)
        note_change_of_piece(pieces[i], effect);
    if (!is_refused && effect.changes && !effect.reads)
        overlaps_note_filled(whole);
    free(pieces);
    return is_refused;
}

/* ---- A halo ---------------------------------------------------------------------------------- */

static bool has_border(const struct record *part, const struct record *root,
                       const rigel_buffer *halo) {
    if (!record_has(part, BORDERS, world.rank) || record_has(part, OUTDATED_COPY, world.rank))
        return false;
    struct cells cells = borders_shared_cells(part, root, halo);
    return borders_cover(part, &cells, world.rank);
}

/* A program may read a lenient handle's old copy on purpose, but not by way of a halo. */
static bool forbids_part(const struct record *part, const struct record *root,
                         const rigel_buffer *halo, struct text *reason) {
    struct effect reads = {.reads = true};
    if (part->is_lenient)
        return lacks_partial_results(part, reads, reason) ||
               (part->is_behind && lacks_value(part, reason));
    return has_border(part, root, halo) ? job_has_failed(part, reason)
                                        : forbids(part, reads, true, reason);
}

static rigel_status refuse_access(const struct text *reason) {
    return rigel_refuse(divergence_failure() ? RIGEL_ESTATE : RIGEL_EINVAL, reason->chars);
}

/* Checks a read of a halo against each handle with an owner that it has cells of. */
static rigel_status check_halo(const struct record *root, const rigel_buffer *halo, rigel_use use) {
    size_t count;
    bool has_hole = false;
    rigel_status status = RIGEL_OK;
    struct record **parts = overlaps_within(root, halo, &count, &has_hole);
    struct text reason;
    reason.length = 0;
    text_add(&reason, "a halo has cells that may be stale: ");
    for (size_t i = 0; !status && i < count; i++) {
        if (forbids_part(parts[i], root, halo, &reason))
            status = refuse_access(&reason);
        else if (parts[i]->is_lenient) /* the runtime has asked only the handles above the halo */
            status = rigel_ask_access_checks(use, &(rigel_access)RIGEL_R(parts[i]->handle));
    }
    free(parts);
    if (status || !has_hole)
        return status;
    text_add(&reason,
             "rank %d lacks a part of %s that another rank has owned as a piece; call "
             "rigel_mpi_gather before rigel_unpartition",
             world.rank, record_quoted_name(root).chars);
    return refuse_access(&reason);
}

/* ---- The check ------------------------------------------------------------------------------- */

/* For one access, the runtime runs the checks of the named handle and of each whole above it, in
 * that order and on this thread. This says whether `record` is the first of those that has a check.
 */
static bool is_nearest(const struct record *record, rigel_handle named) {
    static _Thread_local struct {
        rigel_handle named;
        const struct record *nearest;
    } last;
    if (is_same_handle(named, record->handle) || !is_same_handle(named, last.named)) {
        last.named = named;
        last.nearest = record;
    }
    return last.nearest == record;
}

/* Returns true, with a reason, if the access is refused. Otherwise it notes what the access
 * changes. */
static bool check_record(struct record *record, struct effect effect, rigel_handle named,
                         struct text *reason) {
    bool is_named = is_same_handle(named, record->handle), is_first = is_nearest(record, named);
    if (record->is_lenient && effect.changes && is_first && !is_named)
        record->has_unowned_writes = true;
    if (record->owner != RIGEL_MPI_NO_RANK) {
        if (forbids(record, effect, false, reason))
            return true;
        if (effect.changes && !record->is_planned)
            note_change(record, effect, is_named);
        return false;
    }
    /* This record is a whole without an owner. If the call names a piece of it that has no record,
     * the check cannot ask the runtime where that lies. It surely overlaps a piece with an owner
     * only if those cover the whole, and then it is checked as the whole would be. */
    bool stands_for_whole =
        is_named || (!record->is_lenient && record->owned_bytes >= record->bytes);
    return is_first && stands_for_whole && !overlaps_lies_in_owned(record) &&
           check_whole(record, effect, reason);
}

static rigel_status check_access(void *arg, rigel_use use, const rigel_access *access) {
    struct record *record = arg;
    if (caller == LIVENESS_TEST) {
        caller = LIVENESS_CONFIRMED;
        return rigel_refuse(RIGEL_ESTATE, "it was only a probe");
    }
    struct effect effect = effect_of(use, access);
    if (caller != FRONT_END && (effect.reads || effect.changes || effect.unregisters)) {
        rigel_status status =
            record->check ? record->check(record->check_arg, use, access) : RIGEL_OK;
        if (status)
            return status == RIGEL_EBUSY ? RIGEL_OK : status;
        /* A halo reaches out of its piece, so it is checked once, at the registered handle. If that
         * has no region, no piece has an owner, and the halo counts as any piece does. The runtime
         * itself refuses to change a halo. */
        rigel_buffer halo;
        if (record->region && rigel_locate_halo(access->handle, &halo))
            return effect.reads && !record->whole.generation ? check_halo(record, &halo, use)
                                                             : RIGEL_OK;
        struct text reason;
        reason.length = 0;
        if (check_record(record, effect, access->handle, &reason))
            return refuse_access(&reason);
    }
    if (effect.unregisters && !record->whole.generation &&
        is_same_handle(access->handle, record->handle)) {
        record_clear(record, OUTDATED_COPY);
        overlaps_note_end(record);
    }
    return RIGEL_OK;
}

/* ---- Watching -------------------------------------------------------------------------------- */

rigel_status access_check_install(rigel_handle handle, struct record **record, struct site site) {
    rigel_handle_info info;
    struct record *whole;
    rigel_status status = record_find_slot(handle, &info, record, site);
    if (status ||
        (info.whole.generation && (status = access_check_install(info.whole, &whole, site))))
        return status;
    if (!record_known(handle)) {
        overlaps_retire(*record, site);
        copies_forget(*record);
        record_begin(*record, handle, &info);
        if (rigel_set_access_check(handle, check_access, *record))
            abort_job("has no memory left to watch a handle", EXIT_FAILURE);
    }
    overlaps_locate(*record);
    return RIGEL_OK;
}

void access_check_close(void) {
    size_t cursor = 0;
    for (const struct record *record; (record = record_next(&cursor));)
        tolerate(rigel_set_access_check(record->handle, NULL, NULL));
}
