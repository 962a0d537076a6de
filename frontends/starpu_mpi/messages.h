/* Explicit messages, which match by rank, tag and group. */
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

/* One that the program asks for. */
struct message message_for(call_site site, MPI_Comm comm, starpu_mpi_tag_t tag,
                           callback_function *callback, void *arg);

/* If the message fails, the program ends. */
void message_post(struct message message, enum message_kind kind, starpu_data_handle_t handle,
                  int rank);

/* The same, and waits for it instead of calling back. */
void message_await(struct message message, enum message_kind kind, starpu_data_handle_t handle,
                   int rank);

#endif
