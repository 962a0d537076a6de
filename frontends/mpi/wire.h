/* The MPI calls that move bytes. For the progress thread, apart from opening and closing.
 *
 * Every message starts as an envelope, and all envelopes have one MPI tag. A small payload follows
 * in the same buffer. A large one goes from memory to memory on a second communicator, in chunks,
 * under a tag that the sender reuses only once the receiver has taken it.
 */
#ifndef RIGEL_MPI_WIRE_H
#define RIGEL_MPI_WIRE_H

#include "history.h"
#include "payload.h"

enum envelope_kind {
    DERIVED,         /* `key[0]` is its number between the two ranks */
    EXPLICIT,        /* `key` is the channel and the tag */
    RECEIVE_STARTED, /* the receiver has begun on a large payload; only wire.c sees it */
    PROBE,           /* from here on: see divergence.c */
    PROBE_REPLY,
    NO_MORE_MESSAGES,
    DIGESTS,
    DIFFERENCE,
    REPORT,
    DIAGNOSIS
};

/* Followed by the preface, and by the payload unless there is a `bulk_tag`. */
struct envelope {
    uint8_t kind;
    bool is_packed;
    bool is_unwritten; /* see `follows_hold` in transfer.h */
    uint8_t status;    /* if not RIGEL_OK, the preface is the cause */
    int32_t bulk_tag;
    uint64_t key[2];
    struct stamp stamp;
    uint32_t metadata_bytes;
    uint32_t array_count; /* of a layout, whose preface starts with as many sizes */
    uint64_t payload_bytes;
};

static inline void *envelope_metadata(struct envelope *envelope) {
    return envelope + 1;
}

static inline char *envelope_payload(struct envelope *envelope) {
    return (char *)(envelope + 1) + envelope->metadata_bytes;
}

/* A large payload in flight. */
struct bulk {
    void (*ended)(struct bulk *bulk);
    size_t chunks_left;
    int tag; /* a sender's */
};

/* Collective. */
void wire_open(MPI_Comm comm);
void wire_close(void);

/* Copies `head`, the preface and any small payload. */
void wire_send(int peer, struct envelope head, const void *metadata, const struct payload *payload);

/* The same for a payload that stays where it is until `bulk->ended`. It must not be empty. */
void wire_send_bulk(int peer, struct envelope head, const void *metadata,
                    const struct payload *payload, struct bulk *bulk);
void wire_receive_bulk(int peer, int tag, const struct payload *payload, struct bulk *bulk);

/* Takes a large payload that nobody wants, so that its send can end. */
void wire_discard_bulk(int peer, struct envelope *envelope);

/* The next envelope from anyone, for the caller to free; or NULL. */
struct envelope *wire_receive(int *peer);

/* Ends what has finished, and says whether anything had. */
bool wire_poll(void);
bool wire_is_busy(void);

/* Whether both ends have begun on some large payload. MPI may move that only while both poll. */
bool wire_is_streaming(void);

/* After the last send, all ranks add up what was sent to each. Once that much has been received and
 * nothing is busy, the wire is drained. */
void wire_begin_draining(void);
bool wire_is_drained(void);

#endif
