/* The thread that makes all of the front end's MPI calls between init and shutdown. */
#ifndef RIGEL_MPI_PROGRESS_H
#define RIGEL_MPI_PROGRESS_H

#include "world.h"

void progress_start(void);

/* No transfer may be pending. It waits until all ranks have called it. */
void progress_stop(void);

/* Waits until no transfer is pending and the thread has left MPI. Program threads. */
rigel_status progress_wait_idle(struct site site);

#endif
