/* A transfer is one end of one message: a send or a receive.
 *
 * Posting it asks the runtime for an external hold on its handle (rigel_lend), which orders it
 * among that handle's tasks. Once the hold is granted, a request hands it to the progress thread.
 * That thread moves the data, ends the hold and frees the transfer. A transfer that has failed is
 * posted all the same, so that the other rank is not left waiting.
 *
 * Any thread may make and post one, and must not touch it afterwards. From posting to finishing it
 * is in the list of pending transfers. That list has a mutex, under which no other lock of the
 * front end's is taken. */
#ifndef RIGEL_MPI_TRANSFER_H
#define RIGEL_MPI_TRANSFER_H

#include "matching.h"
#include "requests.h"

enum transfer_kind {
    SEND,
    RECEIVE,
    POISON /* no message: it poisons the handle */
};

enum {
    SAMPLED_BYTES = 16 << 10 /* how much of the data a `fingerprint` covers, to keep it cheap */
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
    bool is_derived, is_synchronous;
    _Atomic uint32_t *fingerprint; /* if not NULL, receives a hash of the data that travelled */
    /* Set if the message spreads the owner's value after rigel_mpi_acquire in a writing mode. The
     * owner says in `is_unwritten` whether its data still matches `before_hold`. If it does, and
     * the receiver's data does not, the receiver's write would be lost, so the message fails. */
    bool follows_hold;
    uint32_t before_hold; /* a fingerprint of the data as the hold began */

    /* Set when the hold is granted or refused. Pushing `granted` publishes them to the progress
     * thread, which owns them from then on. */
    rigel_buffer buffer;
    bool has_hold;
    rigel_status status; /* the first failure, and its message */
    char *cause;
    struct request posted, granted;

    /* Only the progress thread writes these. */
    atomic_bool is_ready; /* `granted` has been served; reports read it on any thread */
    struct envelope *envelope;
    struct bulk bulk;
    void *staging; /* packed bytes, or a layout's metadata */
    size_t staging_bytes;
    /* With `follows_hold`: a fingerprint of the receiver's data just before it is overwritten. */
    uint32_t after_hold;

    struct transfer *older, *newer; /* in the list of pending transfers, under its mutex */
};

/* Makes a transfer of a handle, or of no handle if that is zero. If the handle cannot travel, the
 * transfer has failed already. */
struct transfer *transfer_new(enum transfer_kind kind, rigel_handle handle, struct site site);

/* Numbers the transfer as the next derived message between this rank and the peer, or gives it the
 * address of an explicit one if its record is matched by tag. The replicated thread. */
void transfer_derive(struct transfer *transfer, const struct step *step,
                     const struct record *record, int peer);

/* Makes the next derived message with the peer, for plain memory that must last until the transfer
 * ends. The replicated thread. */
struct transfer *transfer_of_bytes(enum transfer_kind kind, const struct step *step, int peer,
                                   void *bytes, size_t count);

/* Creates the transfer's `done` event, and returns it. */
rigel_event transfer_make_event(struct transfer *transfer, const char *name);

/* Posts the transfer, and waits for its outcome. Only for a thread that may block. */
rigel_status transfer_await(struct transfer *transfer);

/* Gives the transfer its place among the handle's tasks. It may wait for room in the runtime's
 * submission window. */
void transfer_post(struct transfer *transfer);

/* Marks the transfer as failed, unless it has failed already. Use it to pass on a failure from
 * elsewhere, such as poisoned data. */
void transfer_fail(struct transfer *transfer, rigel_status status, const char *cause);

/* The same for a failure of the message itself. It adds a description of the message. If no
 * callback or event will tell the program, the next wait does. */
void transfer_fail_message(struct transfer *transfer, rigel_status status, const char *reason);

/* Ends the hold, runs the callback, signals `done`, and frees the transfer. The progress thread. */
void transfer_finish(struct transfer *transfer);
void transfer_free(struct transfer *transfer);

/* How many transfers are pending now, and how many have ever finished. Any thread. */
size_t transfers_pending(void);
uint64_t transfers_finished(void);

/* Sets `peers[rank]` for each rank that a transfer waits for. */
void transfers_mark_peers(bool *peers);

/* Whether no derived transfer with the peer still waits for its hold. The progress thread. */
bool transfers_are_ready(int peer);

/* For a peer that will post nothing more: describes an explicit message that still waits for it.
 * That is a receive, or a send with `unreceived_key` unless that is NULL. False if there is none.
 * The progress thread. */
bool transfers_describe_unanswered(int peer, bool only_derived, const uint64_t *unreceived_key,
                                   struct text *text);

/* Lists the pending transfers for the runtime's stall reports: see rigel_set_reporter. */
void transfers_describe(char *out, size_t room);

/* For failures that no callback or event reports. The second returns the first one noted since its
 * last call, and makes its text this thread's message. Any thread. */
void transfers_note_failure(rigel_status status, const char *message);
rigel_status transfers_collect_failure(void);

#endif
