/* The public calls on handles: owners, tags, packings, fetching, flushing and unregistering.
 *
 * Most are replicated calls, and run on the replicated thread. One that can imply a message logs
 * its step in the history before copies.c posts any. */
#ifndef RIGEL_MPI_DATA_H
#define RIGEL_MPI_DATA_H

/* Forgets all handles, at shutdown. */
void data_close(void);

#endif
