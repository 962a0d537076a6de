#include "access_check.h"
#include "copies.h"
#include "halos.h"
#include "overlaps.h"
#include "replicated.h"

#include "data.h"

#include <stdlib.h>

static uint64_t next_id;

void data_close(void) {
    access_check_close();
    overlaps_close();
    copies_close();
    records_close();
    next_id = 0;
}

/* Begins the step of a call on one handle, or on none if `record` is NULL, and logs it. */
static void begin_step(struct step *step, const struct record *record, rigel_mode mode, int rank,
                       struct site site) {
    step_begin(step, site, NULL, rank);
    if (record)
        step_add_handle(step, record, mode);
    history_add(step);
}

/* ---- Owners, tags and packings --------------------------------------------------------------- */

static rigel_status set_owner(rigel_handle handle, int rank, struct site site) {
    struct record *record;
    rigel_handle_info info;
    if (!tolerate(rigel_get_handle(handle, &info)) && info.is_halo)
        return refuse(RIGEL_EINVAL, site, "a halo cannot have an owner; give owners to the pieces");
    rigel_status status = check_rank(rank, true, site);
    if (status || (status = access_check_install(handle, &record, site)))
        return status;
    if (record->owner == RIGEL_MPI_NO_RANK) {
        if ((status = overlaps_admit(record, rank, site)))
            return status;
        record->label.id = next_id++;
    }
    struct step step;
    begin_step(&step, record, 0, rank, site);
    copies_merge(&step, record);
    copies_reassign(record, rank, site);
    return RIGEL_OK;
}

rigel_status rigel_mpi_set_owner_at(rigel_handle handle, int rank, const char *file, int line) {
    struct site site = {"rigel_mpi_set_owner", file, line};
    rigel_status status = replicated_enter(site);
    return status ? status : replicated_leave(set_owner(handle, rank, site), site);
}

rigel_status rigel_mpi_set_tag_at(rigel_handle handle, uint64_t tag, const char *file, int line) {
    struct site site = {"rigel_mpi_set_tag", file, line};
    struct record *record;
    rigel_status status = replicated_enter(site);
    if (status)
        return status;
    if (!(status = find_owned(handle, &record, site)))
        record->label.id = tag;
    return replicated_leave(status, site);
}

rigel_status rigel_mpi_match_by_tag_at(rigel_handle handle, uint64_t channel, const char *file,
                                       int line) {
    struct site site = {"rigel_mpi_match_by_tag", file, line};
    struct record *record;
    rigel_status status = replicated_enter(site);
    if (status)
        return status;
    if (!world.prunes) {
        status = refuse(RIGEL_ESTATE, site,
                        "it needs `prunes`, since otherwise all calls have one order");
    } else if (!(status = find_owned(handle, &record, site))) {
        record->is_matched_by_tag = true;
        record->channel = channel;
    }
    return replicated_leave(status, site);
}

rigel_status rigel_mpi_set_packing_at(rigel_handle handle, const rigel_mpi_packing *given,
                                      size_t size, const char *file, int line) {
    struct site site = {"rigel_mpi_set_packing", file, line};
    if (!given || !given->pack || !given->unpack)
        return refuse(RIGEL_EINVAL, site, "a packing needs `pack` and `unpack`");
    rigel_mpi_packing packing;
    rigel_handle_info info;
    struct record *slot;
    rigel_status status = check_up(site);
    if (!status && !(status = read_sized(&packing, sizeof packing, given, size, site)) &&
        !(status = record_find_slot(handle, &info, &slot, site)))
        record_set_packing(slot, handle, packing);
    return status;
}

rigel_status rigel_mpi_set_access_check(rigel_handle handle, rigel_access_check *check, void *arg) {
    struct site site = {.call = "rigel_mpi_set_access_check"};
    struct record *record = NULL;
    rigel_status status = replicated_enter(site);
    if (status)
        return status;
    if (record_find(handle)) {
        status = refuse(RIGEL_ESTATE, site, "the handle has an owner already");
    } else if (!(status = access_check_install(handle, &record, site))) {
        record->check_arg = arg;
        record->check = check;
    }
    for (; !status && record; record = record_known(record->whole))
        record->is_lenient = true;
    return replicated_leave(status, site);
}

int rigel_mpi_owner(rigel_handle handle) {
    const struct record *record = record_find(handle);
    return record ? record->owner : RIGEL_MPI_NO_RANK;
}

bool rigel_mpi_has_copy(rigel_handle handle, int rank) {
    const struct record *record = record_find(handle);
    return record && rank >= 0 && rank < world.size &&
           (record->owner == rank || record->owner == RIGEL_MPI_EVERY_RANK ||
            (record_has(record, COPY, rank) &&
             (record->is_lenient || !record_has(record, OUTDATED_COPY, rank))));
}

static bool is_concerned(const struct record *record) {
    return record_is_owned_here(record) || record_has(record, COPY, world.rank) ||
           record_has(record, BORDERS, world.rank) || record_has(record, OWN_WRITE, world.rank) ||
           record_has(record, PARTIAL_RESULT, world.rank);
}

bool rigel_mpi_concerns(rigel_handle handle) {
    const struct record *record = record_find(handle);
    return record ? is_concerned(record) : halos_overlap_any(handle, is_concerned);
}

/* ---- Calls on one handle --------------------------------------------------------------------- */

typedef rigel_status action(const struct step *step, struct record *record);

static rigel_status act(action *run, rigel_handle handle, rigel_mode mode, int rank,
                        struct site site) {
    struct record *record;
    struct step step;
    rigel_status status = replicated_enter(site);
    if (status)
        return status;
    if (!(status = find_owned(handle, &record, site))) {
        begin_step(&step, record, mode, rank, site);
        status = run(&step, record);
    }
    return replicated_leave(status, site);
}

static rigel_status act_on_rank(action *run, rigel_handle handle, int rank, struct site site) {
    rigel_status status = check_up(site);
    if (status || (status = check_rank(rank, true, site)))
        return status;
    return act(run, handle, 0, rank, site);
}

static rigel_status fetch(rigel_handle handle, int rank, struct site site) {
    rigel_status status = check_up(site);
    if (status || (status = check_rank(rank, true, site)) || (status = replicated_enter(site)))
        return status;
    struct record *record;
    if (!(status = halos_find_operand(handle, RIGEL_READ, &record, site))) {
        struct step step;
        step_begin(&step, site, NULL, rank);
        halos_add_operand(&step, handle, 0);
        history_add(&step);
        halos_prepare_operand(&step, handle, RIGEL_READ, rank);
    }
    return replicated_leave(status, site);
}

rigel_status rigel_mpi_fetch_at(rigel_handle handle, int rank, const char *file, int line) {
    return fetch(handle, rank, (struct site){"rigel_mpi_fetch", file, line});
}

rigel_status rigel_mpi_gather_at(const rigel_handle *handles, size_t count, int rank,
                                 const char *file, int line) {
    struct site site = {"rigel_mpi_gather", file, line};
    if (count && !handles)
        return refuse(RIGEL_EINVAL, site, "the handles are NULL");
    rigel_status status = check_up(site);
    struct record *record;
    for (size_t i = 0; !status && i < count; i++)
        status = halos_find_operand(handles[i], RIGEL_READ, &record, site);
    for (size_t i = 0; !status && i < count; i++)
        status = fetch(handles[i], rank, site);
    return status;
}

static rigel_status move(const struct step *step, struct record *record) {
    copies_move(step, record, step->rank);
    return RIGEL_OK;
}

rigel_status rigel_mpi_move_at(rigel_handle handle, int rank, const char *file, int line) {
    return act_on_rank(move, handle, rank, (struct site){"rigel_mpi_move", file, line});
}

static rigel_status flush(const struct step *step, struct record *record) {
    copies_flush(record, step->site);
    return RIGEL_OK;
}

rigel_status rigel_mpi_flush_at(rigel_handle handle, const char *file, int line) {
    return act(flush, handle, 0, RIGEL_MPI_NO_RANK, (struct site){"rigel_mpi_flush", file, line});
}

static rigel_status flush_received(const struct step *step, struct record *record) {
    copies_flush_received(record, step->site);
    return RIGEL_OK;
}

rigel_status rigel_mpi_flush_received_at(rigel_handle handle, const char *file, int line) {
    struct site site = {"rigel_mpi_flush_received", file, line};
    return act(flush_received, handle, 0, RIGEL_MPI_NO_RANK, site);
}

rigel_status rigel_mpi_flush_all_at(const char *file, int line) {
    struct site site = {"rigel_mpi_flush_all", file, line};
    rigel_status status = replicated_enter(site);
    if (status)
        return status;
    struct step step;
    begin_step(&step, NULL, 0, RIGEL_MPI_NO_RANK, site);
    copies_flush_all(site);
    return replicated_leave(RIGEL_OK, site);
}

/* ---- Calls that also take a whole whose pieces have the owners ------------------------------- */

/* Logs the call's step, and lists the handles that it acts on: the handle itself if that has an
 * owner, and otherwise its pieces that have one. The caller frees the array. */
static struct record **begin_on_parts(struct step *step, struct record *record, size_t *count,
                                      struct site site) {
    if (record->owner != RIGEL_MPI_NO_RANK) {
        begin_step(step, record, 0, RIGEL_MPI_NO_RANK, site);
        struct record **parts = allocate_bytes(sizeof(struct record *));
        parts[0] = record;
        *count = 1;
        return parts;
    }
    begin_step(step, NULL, 0, RIGEL_MPI_NO_RANK, site);
    struct record **parts = overlaps_relatives(record, count, NULL);
    records_sort(parts, *count);
    return parts;
}

static rigel_status discard(struct record *record, struct site site) {
    size_t count;
    struct step step;
    struct record **parts = begin_on_parts(&step, record, &count, site);
    overlaps_note_filled(record);
    for (size_t i = 0; i < count; i++)
        copies_discard(parts[i], site);
    free(parts);
    return rigel_discard_at(record->handle, site.file, site.line);
}

/* A handle that the front end does not track, such as scratch space, is discarded by the local
 * call. */
rigel_status rigel_mpi_discard_at(rigel_handle handle, const char *file, int line) {
    struct site site = {"rigel_mpi_discard", file, line};
    struct record *record = record_known(handle);
    if (!record || overlaps_lies_in_owned(record))
        return rigel_discard_at(handle, file, line);
    rigel_status status = replicated_enter(site);
    return status ? status : replicated_leave(discard(record, site), site);
}

/* `end` is rigel_unregister_at or rigel_unregister_async_at. */
static rigel_status unregister(rigel_status end(rigel_handle, const char *, int),
                               rigel_handle handle, const char *file, int line) {
    struct site site = {"rigel_mpi_unregister", file, line};
    rigel_status status = replicated_enter(site);
    if (status)
        return status;
    size_t count = 0;
    struct step step;
    struct record *record = record_known(handle);
    struct record **parts = record ? begin_on_parts(&step, record, &count, site) : NULL;
    for (size_t i = 0; i < count; i++) {
        copies_merge(&step, parts[i]);
        copies_forget(parts[i]);
    }
    free(parts);
    replicated_end();
    status = end(handle, file, line);
    return status ? status : check_agreement(site);
}

rigel_status rigel_mpi_unregister_at(rigel_handle handle, const char *file, int line) {
    return unregister(rigel_unregister_at, handle, file, line);
}

rigel_status rigel_mpi_unregister_async_at(rigel_handle handle, const char *file, int line) {
    return unregister(rigel_unregister_async_at, handle, file, line);
}
