/* One end of one message. It belongs to whoever posts it until it has its handle, and from then on
 * to the progress thread. */
#ifndef RIGEL_MPI_TRANSFER_H
#define RIGEL_MPI_TRANSFER_H

#include "matching.h"
#include "requests.h"

enum transfer_kind {
    SEND,
    RECEIVE,
    COMBINE, /* a receive that merges a partial result */
    POISON   /* no message: it poisons the handle */
};

enum {
    SAMPLED_BYTES = 16 << 10 /* for a `fingerprint`, which must not slow a large message */
};

struct transfer {
    /* Fixed before it is posted. */
    enum transfer_kind kind;
    struct match_entry entry;
    struct stamp stamp;
    struct site site;
    rigel_handle handle; /* zero if the data is `buffer`, which is the poster's own */
    rigel_handle_info info;
    rigel_mpi_packing packing;
    char name[32];
    rigel_event done;
    rigel_callback *callback;
    void *callback_arg;
    bool is_synchronous;
    _Atomic uint32_t *fingerprint; /* receives that of the data, unless it is NULL */
    /* It brings the owner's value after a write under rigel_mpi_acquire. If only the receiver has
     * changed the data since the hold began, it fails, as that write would be lost. */
    bool follows_hold;
    uint32_t before_hold; /* a fingerprint */

    rigel_buffer buffer;
    bool has_hold;
    rigel_status status; /* the first failure, and its words */
    char *cause;
    struct request posted, granted;

    /* The progress thread's. */
    atomic_bool is_ready; /* reports read it too */
    struct envelope *envelope;
    struct bulk bulk;
    void *staging; /* packed bytes, or a partial result */
    size_t staging_bytes;
    uint32_t after_hold;

    struct transfer *older, *newer; /* among the pending ones, under their lock */
};

/* For a handle, or for none if that is zero. If the handle cannot travel, the transfer has failed
 * already; posting it then keeps the other end from waiting. */
struct transfer *transfer_new(enum transfer_kind kind, rigel_handle handle, struct site site);

/* Makes it the next derived message between this rank and the peer. */
void transfer_derive(struct transfer *transfer, const struct step *step,
                     const struct record *record, int peer);

/* The next derived message with the peer, for memory that is no handle's and lasts until its end.
 */
struct transfer *transfer_of_bytes(enum transfer_kind kind, const struct step *step, int peer,
                                   void *bytes, size_t count);

/* Gives it a `done`, and returns that. */
rigel_event transfer_make_event(struct transfer *transfer, const char *name);

/* Posts it, and waits for its outcome. Program threads. */
rigel_status transfer_await(struct transfer *transfer);

/* Gives it its place among the handle's tasks. That may wait for room in the window. */
void transfer_post(struct transfer *transfer);

/* Keeps the first failure. */
void transfer_fail(struct transfer *transfer, rigel_status status, const char *cause);

/* The same for a failure of the message itself, which the next wait returns as well. */
void transfer_fail_message(struct transfer *transfer, rigel_status status, const char *reason);

/* Gives the handle back, tells whoever waits, and frees it. */
void transfer_finish(struct transfer *transfer);
void transfer_free(struct transfer *transfer);

size_t transfers_pending(void);
uint64_t transfers_finished(void);

/* Sets `peers[rank]` for each rank that a transfer waits for. */
void transfers_mark_peers(bool *peers);

/* Describes an explicit message that waits in vain for a peer that posts no more: a receive, or a
 * send with the key `unreceived_key`, unless that is NULL. False if there is none. The progress
 * thread. */
bool transfers_describe_unanswered(int peer, const uint64_t *unreceived_key, struct text *text);

/* For rigel_set_reporter. */
void transfers_describe(char *out, size_t room);

/* The first failure of a message since the last call, with its words as this thread's message. */
void transfers_note_failure(rigel_status status, const char *message);
rigel_status transfers_collect_failure(void);

#endif
