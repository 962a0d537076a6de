/* Carries out transfers: sends their data, pairs each receive with its envelope, and fills the
 * handle.
 *
 * A derived message is matched by its number, and only if both ends have the same history. Explicit
 * messages with one peer, channel and tag are matched in the order of the calls. Each transfer that
 * has begun is finished exactly once, with an error if the job has failed.
 *
 * Only the progress thread calls this, apart from exchange_open and exchange_traffic. There is no
 * lock. */
#ifndef RIGEL_MPI_EXCHANGE_H
#define RIGEL_MPI_EXCHANGE_H

#include "transfer.h"

void exchange_open(void);

/* An explicit transfer has been posted: queues it behind the others with its peer and key. */
void exchange_announce(struct transfer *transfer);

/* The transfer's hold has been granted or refused: sends it, or receives it once its envelope is
 * here. */
void exchange_begin(struct transfer *transfer);

/* An envelope of data has come. This takes ownership of it. */
void exchange_accept(int peer, struct envelope *envelope);

/* Whether a transfer waits for another rank. */
bool exchange_is_waiting(void);

/* Once there is a diagnosis (divergence.h): fails the transfers that wait for another rank, and
 * discards the unexpected messages. Later transfers fail as they begin. */
void exchange_abandon(void);

/* At shutdown: nothing more will be received, so an explicit message that is left is an error. */
void exchange_close(void);

/* Any thread. */
rigel_mpi_traffic exchange_traffic(void);

#endif
