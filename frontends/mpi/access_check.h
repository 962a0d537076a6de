/* Checks the local calls (those of rigel.h) on a handle that has an owner, on its pieces, and on
 * the wholes above it.
 *
 * Only this rank makes such a call, so no message can be derived from it. It is refused if it would
 * read a stale copy, or write where the owner would never see it. An allowed write is noted, since
 * it outdates the copies on other ranks: see invalidations.h.
 *
 * The runtime runs the check on the thread that makes the call, under the runtime's lock. So the
 * check must not call the runtime, apart from what rigel_access_check allows. */
#ifndef RIGEL_MPI_ACCESS_CHECK_H
#define RIGEL_MPI_ACCESS_CHECK_H

#include "records.h"

/* Gives the handle a record and an access check if it has none, and likewise each whole above it.
 * The replicated thread. */
rigel_status access_check_install(rigel_handle handle, struct record **record, struct site site);

/* Removes all the checks, since the runtime may outlast the records that they point to. */
void access_check_close(void);

#endif
