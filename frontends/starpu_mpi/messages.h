/* Explicit sends and receives, which match by rank, tag and group.
 *
 * Any thread may post one, and no lock is taken. Callbacks run on librigel-mpi's progress thread. A
 * message that fails ends the program. */
#ifndef RIGEL_STARPU_MPI_MESSAGES_H
#define RIGEL_STARPU_MPI_MESSAGES_H

#include "groups.h"

enum message_kind {
    SEND,
    SEND_SYNCHRONOUSLY,
    RECEIVE
};

struct message {
    call_site site;
    const struct group *group;
    enum channel channel;
    starpu_mpi_tag_t tag;
    callback_function *callback; /* may be NULL */
    void *arg;
    bool bypasses; /* it takes no place among the handle's tasks */
};

/* Describes a message that the program asks for. Ends the program if the tag is negative. */
struct message message_for(call_site site, MPI_Comm comm, starpu_mpi_tag_t tag,
                           callback_function *callback, void *arg);

/* Posts the message, and does not wait. */
void message_post(struct message message, enum message_kind kind, starpu_data_handle_t handle,
                  int rank);

/* The same, and waits for it instead of calling back. */
void message_await(struct message message, enum message_kind kind, starpu_data_handle_t handle,
                   int rank);

#endif
