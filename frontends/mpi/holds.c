/* rigel_mpi_acquire, which holds a handle on every rank.
 *
 * It runs on the replicated thread, and keeps no state. The ranks meet in a barrier first, and
 * after a hold that writes they all have the owner's value. */
#include "collectives.h"
#include "copies.h"
#include "halos.h"
#include "replicated.h"

static rigel_status acquire_as(struct site site, rigel_handle handle, rigel_mode mode,
                               rigel_buffer *buffer) {
    return CALL_AS(site, rigel_acquire_at(handle, mode, buffer, site.file, site.line));
}

/* The ranks may write different things, or only one may write. So the owner's value goes to the
 * others once the hold has ended. A rank whose acquire failed must still post its ends of those
 * messages. */
static rigel_status acquire_to_write(const struct step *step, struct record *record,
                                     rigel_buffer *buffer) {
    rigel_buffer held;
    struct failure failure = {0};
    rigel_status status = acquire_as(step->site, record->handle, step->modes[0], &held);
    failure_keep(&failure, status);
    if (!status && buffer)
        *buffer = held;
    copies_conclude_hold(step, record, status ? NULL : &held);
    return status ? rigel_refuse(status, failure.message.chars) : RIGEL_OK;
}

/* The barrier spreads any failure or invalidation first, so that no rank shows the program a result
 * that was computed from a stale copy. */
static rigel_status prepare(struct step *step, rigel_handle handle, rigel_mode mode,
                            struct site site) {
    step_begin(step, site, NULL, RIGEL_MPI_EVERY_RANK);
    halos_add_operand(step, handle, mode);
    rigel_status status = collective_barrier(step);
    if (status)
        return status;
    halos_prepare_operand(step, handle, mode, RIGEL_MPI_EVERY_RANK);
    return check_agreement(site);
}

rigel_status rigel_mpi_acquire_at(rigel_handle handle, rigel_mode mode, rigel_buffer *buffer,
                                  const char *file, int line) {
    struct site site = {"rigel_mpi_acquire", file, line};
    if (mode < RIGEL_READ || mode > RIGEL_READ_WRITE)
        return refuse(RIGEL_EINVAL, site, "the mode must be RIGEL_READ, RIGEL_WRITE or both");
    rigel_status status = wait_as(site, (rigel_event){0}); /* fails unless this thread may block */
    if (status || (status = replicated_enter(site)))
        return status;
    struct record *record;
    struct step step;
    if (!(status = halos_find_operand(handle, mode, &record, site)) &&
        !(status = prepare(&step, handle, mode, site)) && mode != RIGEL_READ)
        status = acquire_to_write(&step, record, buffer);
    replicated_end();
    return status || mode != RIGEL_READ ? status : acquire_as(site, handle, mode, buffer);
}
