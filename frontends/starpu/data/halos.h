/* Pieces with shadows, as halos.
 *
 * Such pieces overlap, so Rigel passes them through the host. A halo needs no such trip, but it can
 * only be read, and StarPU does not keep a program from writing a piece with shadows. So each piece
 * has both: its ordinary handle, and a halo with the same cells. Tasks that read use the halos,
 * until the first write to any piece of the cut. All other accesses use the ordinary handles, and
 * Rigel keeps the two views consistent.
 *
 * The thread that partitions makes and ends halos, without a lock, as for `children`. */
#ifndef RIGEL_STARPU_DATA_HALOS_H
#define RIGEL_STARPU_DATA_HALOS_H

#include "base/descriptor.h"
#include "data/handle.h"

/* Gives halos to new pieces, before they are published, if there are devices and the pieces are
 * slices of the whole that overlap evenly. `parts` says where they lie. */
void halos_add(call_site site, data_record **pieces, const rigel_part *parts, unsigned count);

/* Ends them. Call it before the view of the pieces is ended. */
void halos_end(call_site site, data_record **pieces, unsigned count);

/* Whether it has a halo, and no piece of its cut has been written. */
static inline bool keeps_halo(const data_record *handle) {
    return handle->halo && handle->halo_keeper && !handle->halo_keeper->gives_up_halos;
}

/* The handle through which a task that is submitted now would read. */
rigel_handle halo_or_own(const data_record *handle);

/* replica_of, for the program: on a device, the halo's copy stands for one that the piece lacks. */
rigel_replica_info replica_or_halo(const data_record *handle, int device);

/* Replaces the handles of a task's reads with halos, where that is right. */
void halos_redirect(const struct descriptor *descriptor, rigel_access *accesses, size_t count);

#endif
