#include "wire.h"

#include <stdlib.h>
#include <string.h>

enum {
    ENVELOPE_TAG = 0,
    CHUNK_BYTES = 1 << 30 /* MPI-3 counts in an int */
};

/* What to do when an MPI request ends: free a buffer, count a chunk of a bulk transfer, or neither.
 */
struct operation {
    void *buffer;
    struct bulk *bulk;
    bool is_incoming;
};

static struct {
    MPI_Comm envelopes, payloads;
    /* These three arrays are parallel. `finished` is only space for MPI_Testsome. */
    MPI_Request *requests;
    struct operation *operations;
    int *finished;
    size_t count, room;
    int *free_tags;
    int free_tag_count, tags_made, last_tag;
    uint64_t *sent; /* envelopes, by peer */
    uint64_t received, expected;
    /* Bulk sends whose receive has started. It may be negative for a while, since a send can end
     * before its RECEIVE_STARTED arrives. */
    int64_t outgoing;
    size_t incoming; /* chunks that are being received */
    bool is_draining;
} wire;

/* The communicator is split and not duplicated, because a duplicate would inherit the program's
 * attributes, and hints such as that messages may overtake each other. */
void wire_open(MPI_Comm comm) {
    REQUIRE(MPI_Comm_split(comm, 0, world.rank, &wire.envelopes));
    MPI_Comm_set_errhandler(wire.envelopes, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_dup(wire.envelopes, &wire.payloads);
    int *bound, has_bound;
    REQUIRE(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &has_bound));
    wire.last_tag = has_bound ? *bound : INT16_MAX;
    wire.sent = allocate((size_t)world.size, sizeof *wire.sent);
}

void wire_close(void) {
    MPI_Comm_free(&wire.payloads);
    MPI_Comm_free(&wire.envelopes);
    free(wire.requests);
    free(wire.operations);
    free(wire.finished);
    free(wire.free_tags);
    free(wire.sent);
    memset(&wire, 0, sizeof wire);
}

/* ---- Pending operations ---------------------------------------------------------------------- */

static MPI_Request *add_operation(struct operation operation) {
    if (wire.count == wire.room) {
        wire.room = MAX(2 * wire.room, 64);
        wire.requests = reallocate(wire.requests, wire.room, sizeof(MPI_Request));
        wire.operations = reallocate(wire.operations, wire.room, sizeof *wire.operations);
        wire.finished = reallocate(wire.finished, wire.room, sizeof *wire.finished);
    }
    wire.operations[wire.count] = operation;
    wire.incoming += operation.is_incoming;
    return &wire.requests[wire.count++];
}

static void end_operation(struct operation operation) {
    free(operation.buffer);
    wire.incoming -= operation.is_incoming;
    if (!operation.bulk || --operation.bulk->chunks_left > 0)
        return;
    if (operation.bulk->tag) {
        wire.free_tags[wire.free_tag_count++] = operation.bulk->tag;
        wire.outgoing--;
    }
    operation.bulk->ended(operation.bulk);
}

bool wire_poll(void) {
    int finished = 0;
    if (wire.count)
        REQUIRE(MPI_Testsome((int)wire.count, wire.requests, &finished, wire.finished,
                             MPI_STATUSES_IGNORE));
    for (size_t i = wire.count; finished > 0 && i-- > 0;) {
        if (wire.requests[i] != MPI_REQUEST_NULL)
            continue;
        struct operation operation = wire.operations[i];
        wire.requests[i] = wire.requests[--wire.count];
        wire.operations[i] = wire.operations[wire.count];
        end_operation(operation);
    }
    return finished > 0;
}

bool wire_is_busy(void) {
    return wire.count > 0;
}

/* ---- Envelopes ------------------------------------------------------------------------------- */

void wire_send(int peer, struct envelope head, const void *metadata,
               const struct payload *payload) {
    if (payload)
        head.payload_bytes = payload_size(payload);
    size_t bytes = sizeof head + head.metadata_bytes + (payload ? head.payload_bytes : 0);
    struct envelope *envelope = allocate_bytes(bytes);
    *envelope = head;
    if (head.metadata_bytes)
        memcpy(envelope_metadata(envelope), metadata, head.metadata_bytes);
    if (payload)
        payload_read(payload, envelope_payload(envelope));
    wire.sent[peer]++;
    MPI_Isend(envelope, (int)bytes, MPI_BYTE, peer, ENVELOPE_TAG, wire.envelopes,
              add_operation((struct operation){.buffer = envelope}));
}

static struct envelope *receive_any(int *peer) {
    int has_come, bytes;
    MPI_Message message;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, ENVELOPE_TAG, wire.envelopes, &has_come, &message, &status);
    if (!has_come)
        return NULL;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    struct envelope *envelope = allocate_bytes((size_t)bytes);
    REQUIRE(MPI_Mrecv(envelope, bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE));
    *peer = status.MPI_SOURCE;
    wire.received++;
    return envelope;
}

struct envelope *wire_receive(int *peer) {
    struct envelope *envelope;
    while ((envelope = receive_any(peer)) && envelope->kind == RECEIVE_STARTED) {
        wire.outgoing++;
        free(envelope);
    }
    return envelope;
}

/* ---- Large payloads -------------------------------------------------------------------------- */

/* The arguments of a send or a receive. */
struct chunk {
    void *start;
    int count;
    MPI_Datatype type;
};

/* A datatype with the absolute addresses of the payload's bytes from `offset` up to `end`. */
static MPI_Datatype scattered_type(const struct payload *payload, size_t offset, size_t end) {
    size_t count = 0;
    for (size_t at = offset; at < end; count++) {
        struct run run = payload_run(payload, at, end);
        at += run.width * run.rows;
    }
    MPI_Datatype *types = allocate(count, sizeof(MPI_Datatype)), whole;
    MPI_Aint *addresses = allocate(count, sizeof *addresses);
    int *ones = allocate(count, sizeof *ones);
    for (size_t i = 0; i < count; i++) {
        struct run run = payload_run(payload, offset, end);
        offset += run.width * run.rows;
        REQUIRE(MPI_Type_create_hvector((int)run.rows, (int)run.width, (MPI_Aint)run.pitch,
                                        MPI_BYTE, &types[i]));
        MPI_Get_address(run.start, &addresses[i]);
        ones[i] = 1;
    }
    REQUIRE(MPI_Type_create_struct((int)count, ones, addresses, types, &whole));
    REQUIRE(MPI_Type_commit(&whole));
    for (size_t i = 0; i < count; i++)
        MPI_Type_free(&types[i]);
    free(types);
    free(addresses);
    free(ones);
    return whole;
}

static struct chunk chunk_of(const struct payload *payload, size_t offset, size_t end) {
    struct run run = payload_run(payload, offset, end);
    if (run.width == end - offset)
        return (struct chunk){run.start, (int)run.width, MPI_BYTE};
    return (struct chunk){MPI_BOTTOM, 1, scattered_type(payload, offset, end)};
}

/* A chunk never spans two arrays of a layout. So it is contiguous, and MPI can copy it directly. */
static size_t chunk_end(const struct payload *payload, size_t offset, size_t size) {
    size_t end = MIN(offset + CHUNK_BYTES, size);
    return payload->layout ? offset + payload_run(payload, offset, end).width : end;
}

static void start_chunks(int peer, int tag, const struct payload *payload, struct bulk *bulk) {
    size_t size = payload_size(payload);
    for (size_t offset = 0, end; offset < size; offset = end) {
        end = chunk_end(payload, offset, size);
        struct chunk chunk = chunk_of(payload, offset, end);
        MPI_Request *request =
            add_operation((struct operation){.bulk = bulk, .is_incoming = !bulk->tag});
        bulk->chunks_left++;
        if (bulk->tag)
            MPI_Issend(chunk.start, chunk.count, chunk.type, peer, tag, wire.payloads, request);
        else
            MPI_Irecv(chunk.start, chunk.count, chunk.type, peer, tag, wire.payloads, request);
        if (chunk.type != MPI_BYTE)
            MPI_Type_free(&chunk.type);
    }
}

static int take_tag(void) {
    if (wire.free_tag_count)
        return wire.free_tags[--wire.free_tag_count];
    if (wire.tags_made == wire.last_tag)
        abort_job("has more large messages pending than MPI has tags", EXIT_FAILURE);
    wire.free_tags = grow_array(wire.free_tags, (size_t)wire.tags_made, sizeof(int));
    return ++wire.tags_made;
}

void wire_send_bulk(int peer, struct envelope head, const void *metadata,
                    const struct payload *payload, struct bulk *bulk) {
    head.bulk_tag = bulk->tag = take_tag();
    head.payload_bytes = payload_size(payload);
    wire_send(peer, head, metadata, NULL);
    start_chunks(peer, bulk->tag, payload, bulk);
}

/* Nothing may be sent once draining has begun, since the envelopes have been counted. */
static void announce_receive(int peer) {
    if (!wire.is_draining)
        wire_send(peer, (struct envelope){.kind = RECEIVE_STARTED}, NULL, NULL);
}

void wire_receive_bulk(int peer, int tag, const struct payload *payload, struct bulk *bulk) {
    announce_receive(peer);
    start_chunks(peer, tag, payload, bulk);
}

/* The receives must have the sizes of the sender's chunks: see chunk_end. */
void wire_discard_bulk(int peer, struct envelope *envelope) {
    announce_receive(peer);
    const uint64_t *sizes =
        envelope->array_count ? envelope_metadata(envelope) : &envelope->payload_bytes;
    for (size_t i = 0; i < MAX(envelope->array_count, 1); i++) {
        for (size_t offset = 0; offset < sizes[i]; offset += CHUNK_BYTES) {
            size_t bytes = MIN(sizes[i] - offset, CHUNK_BYTES);
            void *sink = allocate_bytes(bytes);
            MPI_Irecv(sink, (int)bytes, MPI_BYTE, peer, envelope->bulk_tag, wire.payloads,
                      add_operation((struct operation){.buffer = sink, .is_incoming = true}));
        }
    }
}

bool wire_is_streaming(void) {
    bool is_sending = wire.free_tag_count < wire.tags_made;
    return wire.incoming > 0 || wire.outgoing > 0 || (wire.is_draining && is_sending);
}

/* ---- Draining -------------------------------------------------------------------------------- */

void wire_begin_draining(void) {
    wire.is_draining = true;
    MPI_Ireduce_scatter_block(wire.sent, &wire.expected, 1, MPI_UINT64_T, MPI_SUM, wire.payloads,
                              add_operation((struct operation){0}));
}

bool wire_is_drained(void) {
    return wire.count == 0 && wire.received == wire.expected;
}
