/* Judges the calls of rigel.h on a handle that has an owner, on its pieces and on the wholes above
 * it. Only this rank makes such a call, so it is refused unless this rank's copy is enough for it.
 * A write is noted, since it outdates the copies that other ranks have: see invalidations.h.
 */
#ifndef RIGEL_MPI_ACCESS_CHECK_H
#define RIGEL_MPI_ACCESS_CHECK_H

#include "records.h"

/* Gives the handle a record if it has none, and likewise each whole above it. For the thread in a
 * replicated call. */
rigel_status access_check_install(rigel_handle handle, struct record **record, struct site site);

/* The runtime may outlast the records. */
void access_check_close(void);

#endif
