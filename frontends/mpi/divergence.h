/* Finding and naming the first difference between two ranks' calls. For the progress thread. */
#ifndef RIGEL_MPI_DIVERGENCE_H
#define RIGEL_MPI_DIVERGENCE_H

#include "wire.h"

void divergence_open(void);

/* This rank is in shutdown and all its messages have ended. Anywhere. */
void divergence_note_shutdown(void);

/* Nothing has moved for a while: compares notes with the ranks that this one waits for. */
void divergence_probe(void);

/* This rank and the peer are known to differ. */
void divergence_investigate(int peer);

/* Takes over an envelope that carries no data. A rank that is stopping sends nothing more. */
bool divergence_accept(int peer, struct envelope *envelope, bool is_stopping);

/* This rank has found a mistake that the others cannot see, and that spoils what they do: makes it
 * the verdict. For the thread in a replicated call. */
void divergence_report_mistake(struct site site, const char *format, ...) PRINTF(2);

/* Serves the request that divergence_report_mistake pushes. There is a diagnosis afterwards. */
void divergence_send_mistake(void);

/* What this rank has accused the program of, or else the verdict. Anywhere. */
const char *divergence_failure(void);

/* The message that all ranks fail with, or NULL. It lasts until the next init. Anywhere. */
const char *divergence_diagnosis(void);

#endif
