/* The program's communicators, as groups of peers.
 *
 * No message travels on those communicators. Each group has its own channels of librigel-mpi, which
 * keep its messages apart from those of groups with other members.
 *
 * Any thread may look a group up. Groups are added under a mutex, and never change afterwards. */
#ifndef RIGEL_STARPU_MPI_GROUPS_H
#define RIGEL_STARPU_MPI_GROUPS_H

#include "layer.h"

/* The kinds of explicit message that a group keeps apart. */
enum channel {
    FOR_THE_PROGRAM,
    FOR_REDUCTIONS,
    FOR_BARRIERS,
    FOR_TASKS, /* the messages that inserts and fetches derive */
    CHANNELS
};

/* A group lasts until shutdown, even if its communicator is freed. */
struct group {
    int me, size;
    uint64_t first_channel;
    struct group *next;
    int peers[]; /* by rank; MPI_UNDEFINED for a process outside the job */
};

void groups_open(void);
void groups_close(void);

/* The communicator's group. Ends the program unless StarPU-MPI is running. */
const struct group *group_of(call_site site, MPI_Comm comm);

/* Translates a rank of the group into a peer. Ends the program if there is no such rank. */
int peer_of(call_site site, const struct group *group, int rank);

/* The same, but STARPU_MPI_PER_NODE becomes RIGEL_MPI_EVERY_RANK. */
static inline int peer_or_all(call_site site, const struct group *group, int rank) {
    return rank == STARPU_MPI_PER_NODE ? RIGEL_MPI_EVERY_RANK : peer_of(site, group, rank);
}

#endif
