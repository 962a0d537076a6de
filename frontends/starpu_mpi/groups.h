/* The program's communicators, as groups of peers. No message travels on them. */
#ifndef RIGEL_STARPU_MPI_GROUPS_H
#define RIGEL_STARPU_MPI_GROUPS_H

#include "layer.h"

/* The kinds of explicit message that a group keeps apart. */
enum channel {
    FOR_THE_PROGRAM,
    FOR_REDUCTIONS,
    FOR_BARRIERS,
    CHANNELS
};

/* It lasts until shutdown, even if the communicator is freed. */
struct group {
    int me, size;
    uint64_t first_channel;
    struct group *next;
    int peers[]; /* MPI_UNDEFINED for a process outside the job */
};

void groups_open(void);
void groups_close(void);

/* Ends the program unless StarPU-MPI is running. */
const struct group *group_of(call_site site, MPI_Comm comm);

/* Ends the program if there is no such rank. */
int peer_of(call_site site, const struct group *group, int rank);

/* The same, but STARPU_MPI_PER_NODE passes. */
static inline int peer_or_all(call_site site, const struct group *group, int rank) {
    return rank == STARPU_MPI_PER_NODE ? RIGEL_MPI_EVERY_RANK : peer_of(site, group, rank);
}

#endif
