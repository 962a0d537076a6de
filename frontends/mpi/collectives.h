#ifndef RIGEL_MPI_COLLECTIVES_H
#define RIGEL_MPI_COLLECTIVES_H

#include "world.h"

/* rigel_mpi_wait_all, under the name of `site`. `*has_met` says whether this rank's part is over,
 * whatever the status: no message is pending, and the ranks have met or are known to differ.
 * `is_last` promises that this rank will post no further message. */
rigel_status collective_wait(struct site site, bool is_last, bool *has_met);

#endif
