/* Sends transfers, and matches envelopes with them. For the progress thread. */
#ifndef RIGEL_MPI_EXCHANGE_H
#define RIGEL_MPI_EXCHANGE_H

#include "transfer.h"

void exchange_open(void);

/* An explicit transfer takes its place among those with its tag. */
void exchange_announce(struct transfer *transfer);

/* The transfer has its handle, or has failed to get it. */
void exchange_begin(struct transfer *transfer);

/* An envelope of data has come. This takes it over. */
void exchange_accept(int peer, struct envelope *envelope);

/* Whether a transfer waits for another rank. */
bool exchange_is_waiting(void);

/* Once there is a verdict: fails the transfers that wait, and from now on all others. */
void exchange_abandon(void);

/* From now on nobody receives, so an explicit message that is left is an error. */
void exchange_close(void);

/* Any thread. */
rigel_mpi_traffic exchange_traffic(void);

#endif
