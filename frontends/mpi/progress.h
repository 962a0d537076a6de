/* The thread that makes all of the front end's MPI calls between init and shutdown. */
#ifndef RIGEL_MPI_PROGRESS_H
#define RIGEL_MPI_PROGRESS_H

#include "world.h"

#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Something for that thread to do. */
struct request {
    struct request *next;
    void (*run)(struct request *request);
};

void progress_start(void);

/* No transfer may be pending. It waits until all ranks have called it. */
void progress_stop(void);

/* Errands run in the order in which they were given. Anywhere. */
void progress_give(struct request *request);

/* Waits until no transfer is pending and the thread has left MPI. Program threads. */
rigel_status progress_wait_idle(struct site site);

#endif
