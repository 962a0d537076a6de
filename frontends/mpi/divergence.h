/* Turns a mistake that would hang the job, or give a wrong answer, into one error on all ranks.
 *
 * The usual mistake is that ranks make different replicated calls; this module finds the first
 * difference. The text that all ranks then fail with is the *diagnosis*. A rank sets it at most
 * once, and keeps it until the next init.
 *
 * The functions are for the progress thread, unless they say otherwise. */
#ifndef RIGEL_MPI_DIVERGENCE_H
#define RIGEL_MPI_DIVERGENCE_H

#include "wire.h"

void divergence_open(void);

/* Notes that this rank is in shutdown, and will post no more explicit messages. Any thread. */
void divergence_note_shutdown(void);

/* To be called as a barrier begins, and as it ends. The replicated thread. */
void divergence_note_barrier(void);

/* Sends this rank's position to the ranks that it waits for. Call it when nothing has moved for a
 * while. */
void divergence_probe(void);

/* Starts the search for the first difference with a peer whose history is known to differ. */
void divergence_investigate(int peer);

/* Answers and frees an envelope that carries no data; a rank that is stopping does not answer.
 * Returns true if it brought the diagnosis, and the caller must then call exchange_abandon. */
bool divergence_accept(int peer, struct envelope *envelope, bool is_stopping);

/* Fails the job for a mistake that only this rank can see, such as a task that needs a stale copy.
 * The replicated thread. */
void divergence_report_mistake(struct site site, const char *format, ...) PRINTF(2);

/* Serves the request that divergence_report_mistake pushes. There is a diagnosis afterwards. */
void divergence_send_mistake(void);

/* The mistake that this rank has reported, or else the diagnosis, or else NULL. Any thread. */
const char *divergence_failure(void);

/* The diagnosis, or NULL. Any thread. */
const char *divergence_diagnosis(void);

#endif
