#ifndef RIGEL_MPI_COLLECTIVES_H
#define RIGEL_MPI_COLLECTIVES_H

#include "world.h"

/* rigel_mpi_wait_all, under the name of `site`. `*has_met` says whether this rank's part is over,
 * whatever the status: no message is pending, and the ranks have met or are known to differ. */
rigel_status collective_wait(struct site site, bool *has_met);

#endif
