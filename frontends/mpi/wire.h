/* The MPI calls that move bytes.
 *
 * Every message starts with an envelope, and all envelopes have one MPI tag, so those from one rank
 * arrive in order. A small payload follows in the same buffer. A large one is a *bulk* transfer: it
 * goes from memory to memory on a second communicator, in chunks, under a tag of its own. Its sends
 * are synchronous, so a tag is reused only once the receiver has matched it.
 *
 * Only the progress thread calls this, apart from opening and closing, so there is no lock. */
#ifndef RIGEL_MPI_WIRE_H
#define RIGEL_MPI_WIRE_H

#include "history.h"
#include "payload.h"

enum envelope_kind {
    DERIVED,         /* data; `key[0]` counts the messages from this sender to this receiver */
    EXPLICIT,        /* data; `key` is the channel and the tag */
    RECEIVE_STARTED, /* the peer has posted the receives of a bulk transfer; only wire.c sees it */
    PROBE,           /* this and the rest carry no data: see divergence.c */
    PROBE_REPLY,
    NO_MORE_MESSAGES,
    DIGESTS,
    DIFFERENCE,
    REPORT,
    DIAGNOSIS
};

/* The head of every message. After it come `metadata_bytes` of metadata, and then the payload
 * unless there is a `bulk_tag`. The metadata is that of a layout (payload.h), the cause of a
 * failure, or the contents of a message of divergence.c. */
struct envelope {
    uint8_t kind;
    bool is_packed;
    bool is_unwritten; /* see `follows_hold` in transfer.h */
    uint8_t status;    /* if not RIGEL_OK, the metadata is the cause */
    int32_t bulk_tag;
    uint64_t key[2];
    struct stamp stamp;
    uint32_t metadata_bytes;
    uint32_t array_count; /* of a layout; the metadata starts with the size of each */
    uint64_t payload_bytes;
};

static inline void *envelope_metadata(struct envelope *envelope) {
    return envelope + 1;
}

static inline char *envelope_payload(struct envelope *envelope) {
    return (char *)(envelope + 1) + envelope->metadata_bytes;
}

/* A bulk transfer in flight. wire_poll calls `ended` once its last chunk has ended. */
struct bulk {
    void (*ended)(struct bulk *bulk);
    size_t chunks_left;
    int tag; /* 0 on the receiver */
};

/* Collective. */
void wire_open(MPI_Comm comm);
void wire_close(void);

/* Sends a message without waiting. It copies `head`, the metadata and the payload, which may be
 * NULL. */
void wire_send(int peer, struct envelope head, const void *metadata, const struct payload *payload);

/* These send and receive a payload in place, so it must stay until `bulk->ended`. It must not be
 * empty. */
void wire_send_bulk(int peer, struct envelope head, const void *metadata,
                    const struct payload *payload, struct bulk *bulk);
void wire_receive_bulk(int peer, int tag, const struct payload *payload, struct bulk *bulk);

/* Receives the bulk payload of an envelope and throws it away, so that its send can end. */
void wire_discard_bulk(int peer, struct envelope *envelope);

/* The next envelope from anyone, for the caller to free; or NULL. */
struct envelope *wire_receive(int *peer);

/* Completes the MPI operations that have finished, and says whether there were any. */
bool wire_poll(void);
bool wire_is_busy(void);

/* Whether both ends have started some bulk transfer. MPI may move its bytes only while both ranks
 * poll, so the progress thread should not sleep for long. */
bool wire_is_streaming(void);

/* Shutdown must leave no message in flight. After its last send each rank starts a reduction, which
 * tells it how many envelopes were sent to it in all. The wire is drained once that many have come,
 * and no operation is pending. */
void wire_begin_draining(void);
bool wire_is_drained(void);

#endif
