/* The progress thread, which moves all messages between init and shutdown. In a loop it serves the
 * requests of other threads (requests.h), polls MPI, and yields or sleeps.
 *
 * It owns the state of exchange.c, matching.c and wire.c. Below MPI_THREAD_MULTIPLE it calls MPI
 * only while this rank has a message under way, so that the program may call MPI at other times.
 *
 * The functions here are for the program's threads. */
#ifndef RIGEL_MPI_PROGRESS_H
#define RIGEL_MPI_PROGRESS_H

#include "world.h"

void progress_start(void);

/* Ends the thread, once all ranks have called this. No transfer may be pending. */
void progress_stop(void);

/* Waits until no transfer and no MPI operation is pending. */
rigel_status progress_wait_idle(struct site site);

#endif
