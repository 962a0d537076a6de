/* The public calls on handles. */
#include "copies.h"
#include "replicated.h"

#include "data.h"

static uint64_t next_id;

void data_close(void) {
    copies_close();
    records_close();
    next_id = 0;
}

static void begin_step(struct step *step, const struct record *record, rigel_mode mode, int rank,
                       struct site site) {
    step_begin(step, site, NULL, rank);
    step_add_handle(step, record, mode);
    history_add(step);
}

/* ---- Owners, tags and packings --------------------------------------------------------------- */

static rigel_status find_slot(rigel_handle handle, rigel_handle_info *info, struct record **slot,
                              struct site site) {
    rigel_status status = rigel_get_handle(handle, info);
    if (status)
        refuse(status, site, "%s", rigel_error_message());
    else if (!(*slot = record_slot(handle)))
        refuse(status = RIGEL_EINVAL, site, "at most 2^26 handles can be registered at a time");
    return status;
}

static size_t bytes_of(const rigel_handle_info *info) {
    size_t bytes = info->shape.nx * info->shape.ny * info->shape.nz * info->shape.element_size;
    for (size_t i = 0; info->layout && i < info->layout->array_count; i++)
        bytes += info->layout->arrays[i].capacity;
    return bytes;
}

static rigel_status set_owner(rigel_handle handle, int rank, struct site site) {
    rigel_handle_info info;
    struct record *record;
    rigel_status status = check_rank(rank, true, site);
    if (status || (status = find_slot(handle, &info, &record, site)))
        return status;
    if (!record_find(handle)) {
        copies_forget(record);
        record->handle = handle;
        record->owner = rank;
        record->label.id = next_id++;
        record->bytes = bytes_of(&info);
        copy_name(record->label.name, sizeof record->label.name, info.name);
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
        !(status = find_slot(handle, &info, &slot, site)))
        record_set_packing(slot, handle, packing);
    return status;
}

int rigel_mpi_owner(rigel_handle handle) {
    const struct record *record = record_find(handle);
    return record ? record->owner : RIGEL_MPI_NO_RANK;
}

bool rigel_mpi_has_copy(rigel_handle handle, int rank) {
    const struct record *record = record_find(handle);
    return record && rank >= 0 && rank < world.size &&
           (record->owner == rank || record->owner == RIGEL_MPI_EVERY_RANK ||
            record_has(record, COPY, rank));
}

bool rigel_mpi_concerns(rigel_handle handle) {
    const struct record *record = record_find(handle);
    return record && (rigel_mpi_has_copy(handle, world.rank) ||
                      record_has(record, PARTIAL_RESULT, world.rank));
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

static rigel_status fetch(const struct step *step, struct record *record) {
    copies_prepare(step, record, RIGEL_READ, step->rank);
    return RIGEL_OK;
}

rigel_status rigel_mpi_fetch_at(rigel_handle handle, int rank, const char *file, int line) {
    return act_on_rank(fetch, handle, rank, (struct site){"rigel_mpi_fetch", file, line});
}

rigel_status rigel_mpi_gather_at(const rigel_handle *handles, size_t count, int rank,
                                 const char *file, int line) {
    struct site site = {"rigel_mpi_gather", file, line};
    if (count && !handles)
        return refuse(RIGEL_EINVAL, site, "the handles are NULL");
    rigel_status status = check_up(site);
    struct record *record;
    for (size_t i = 0; !status && i < count; i++)
        status = find_owned(handles[i], &record, site);
    for (size_t i = 0; !status && i < count; i++)
        status = act_on_rank(fetch, handles[i], rank, site);
    return status;
}

/* Every rank writes alike, so concluding posts nothing and need not wait for the release. */
static rigel_status share_with_all(const struct step *step, struct record *record) {
    copies_prepare(step, record, step->modes[0], step->rank);
    copies_conclude(step, record, step->modes[0], step->rank);
    return RIGEL_OK;
}

rigel_status rigel_mpi_acquire_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                                  const char *file, int line) {
    struct site site = {"rigel_mpi_acquire", file, line};
    if (mode < RIGEL_READ || mode > RIGEL_READ_WRITE)
        return refuse(RIGEL_EINVAL, site, "the mode must be RIGEL_READ, RIGEL_WRITE or both");
    rigel_status status = wait_as(site, (rigel_event){0}); /* may this thread block? */
    if (status || (status = act(share_with_all, handle, mode, RIGEL_MPI_EVERY_RANK, site)))
        return status;
    const char *outer = call_as(site);
    status = rigel_acquire_at(handle, mode, buffer, file, line);
    rigel_set_call_name(outer);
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

rigel_status rigel_mpi_flush_all_at(const char *file, int line) {
    struct site site = {"rigel_mpi_flush_all", file, line};
    rigel_status status = replicated_enter(site);
    if (status)
        return status;
    struct step step;
    step_begin(&step, site, NULL, RIGEL_MPI_NO_RANK);
    history_add(&step);
    size_t cursor = 0;
    for (struct record *record; (record = record_next(&cursor));)
        copies_flush(record, site);
    return replicated_leave(RIGEL_OK, site);
}

static rigel_status discard(const struct step *step, struct record *record) {
    copies_drop(record, COPY, step->site);
    copies_drop(record, PARTIAL_RESULT, step->site);
    return record->owner == world.rank || record->owner == RIGEL_MPI_EVERY_RANK
               ? rigel_discard_at(record->handle, step->site.file, step->site.line)
               : RIGEL_OK;
}

/* Scratch space has no owner, and nothing to tell other ranks. */
rigel_status rigel_mpi_discard_at(rigel_handle handle, const char *file, int line) {
    return record_find(handle) ? act(discard, handle, 0, RIGEL_MPI_NO_RANK,
                                     (struct site){"rigel_mpi_discard", file, line})
                               : rigel_discard_at(handle, file, line);
}

static rigel_status prepare_end(rigel_handle handle, struct site site) {
    rigel_status status = replicated_enter(site);
    if (status)
        return status;
    struct record *record = record_find(handle);
    if (record) {
        struct step step;
        begin_step(&step, record, 0, RIGEL_MPI_NO_RANK, site);
        copies_merge(&step, record);
        copies_forget(record);
    }
    ignore(replicated_leave(RIGEL_OK, site));
    return RIGEL_OK;
}

rigel_status rigel_mpi_unregister_at(rigel_handle handle, const char *file, int line) {
    struct site site = {"rigel_mpi_unregister", file, line};
    rigel_status status = prepare_end(handle, site);
    if (status || (status = rigel_unregister_at(handle, file, line)))
        return status;
    return check_agreement(site);
}

rigel_status rigel_mpi_unregister_async_at(rigel_handle handle, const char *file, int line) {
    struct site site = {"rigel_mpi_unregister", file, line};
    rigel_status status = prepare_end(handle, site);
    if (status || (status = rigel_unregister_async_at(handle, file, line)))
        return status;
    return check_agreement(site);
}
