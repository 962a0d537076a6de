#include "exchange.h"

#include "divergence.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Larger payloads go as bulk transfers. With its envelope, this is about the most that MPI
     * sends through shared memory without a handshake. */
    SMALL_BYTES = 3840
};

static struct {
    size_t waiting; /* transfers that are ready and not finished */
    bool is_closed;
    _Atomic uint64_t messages_sent, messages_received, bytes_sent, bytes_received;
} exchange;

void exchange_open(void) {
    exchange.is_closed = false;
    exchange.messages_sent = 0;
    exchange.messages_received = 0;
    exchange.bytes_sent = 0;
    exchange.bytes_received = 0;
}

static void finish(struct transfer *transfer) {
    if (transfer->kind == SEND && transfer->packing.free_packed && transfer->staging)
        transfer->packing.free_packed(transfer->packing.arg, transfer->staging,
                                      transfer->staging_bytes);
    else
        free(transfer->staging);
    exchange.waiting--;
    transfer_finish(transfer);
}

static struct transfer *transfer_at(struct match_entry *entry) {
    return entry ? CONTAINER_OF(entry, struct transfer, entry) : NULL;
}

static uint32_t whole_fingerprint(const struct transfer *transfer) {
    return payload_fingerprint(&transfer->buffer, SIZE_MAX);
}

static void note_fingerprint(const struct transfer *transfer) {
    if (transfer->fingerprint)
        *transfer->fingerprint = payload_fingerprint(&transfer->buffer, SAMPLED_BYTES);
}

/* ---- Sending --------------------------------------------------------------------------------- */

static void end_send(struct bulk *bulk) {
    finish(CONTAINER_OF(bulk, struct transfer, bulk));
}

/* Sends the failure in place of the data. A cause that came from another rank names that rank
 * already, and gets no second prefix. */
static void send_failure(struct transfer *transfer, struct envelope head) {
    struct text cause = {0};
    if (strncmp(transfer->cause, "on rank ", strlen("on rank ")) != 0)
        text_add(&cause, "on rank %d: ", world.rank);
    text_add(&cause, "%s", transfer->cause);
    head.status = (uint8_t)transfer->status;
    head.metadata_bytes = (uint32_t)cause.length + 1;
    wire_send(transfer->entry.address.peer, head, cause.chars, NULL);
    finish(transfer);
}

/* Says which bytes to send. It leaves packed bytes, or a layout's metadata, in `staging`. */
static struct payload outgoing_payload(struct transfer *transfer) {
    const rigel_mpi_packing *packing = &transfer->packing;
    const rigel_layout *layout = transfer->info.layout;
    if (packing->pack) {
        rigel_fail("its pack function failed"); /* unless it says why */
        if (packing->pack(packing->arg, &transfer->buffer, &transfer->staging,
                          &transfer->staging_bytes) != 0) {
            transfer->staging = NULL;
            transfer_fail_message(transfer, RIGEL_ETASK, rigel_error_message());
        }
        return (struct payload){.buffer = bytes_at(transfer->staging, transfer->staging_bytes)};
    }
    if (layout) {
        struct text reason = {0};
        transfer->staging = allocate_bytes(metadata_size(layout));
        if (!metadata_make(layout, transfer->buffer.ptr, transfer->staging, &reason))
            transfer_fail_message(transfer, RIGEL_EINVAL, reason.chars);
    }
    return (struct payload){transfer->buffer, layout, transfer->staging};
}

static void send(struct transfer *transfer) {
    const struct address *address = &transfer->entry.address;
    struct envelope head = {.kind = (uint8_t)address->kind,
                            .is_packed = transfer->packing.pack != NULL,
                            .key = {address->key[0], address->key[1]},
                            .stamp = transfer->stamp};
    struct payload payload = transfer->status ? (struct payload){0} : outgoing_payload(transfer);
    if (transfer->status) {
        send_failure(transfer, head);
        return;
    }
    note_fingerprint(transfer);
    head.is_unwritten =
        transfer->follows_hold && whole_fingerprint(transfer) == transfer->before_hold;
    if (payload.layout) {
        head.metadata_bytes = (uint32_t)metadata_size(payload.layout);
        head.array_count = (uint32_t)payload.layout->array_count;
    }
    size_t bytes = payload_size(&payload);
    if (transfer->has_hold) {
        exchange.messages_sent++;
        exchange.bytes_sent += bytes;
    }
    if (transfer->has_hold && bytes > (transfer->is_synchronous ? 0 : SMALL_BYTES)) {
        transfer->bulk.ended = end_send;
        wire_send_bulk(address->peer, head, transfer->staging, &payload, &transfer->bulk);
    } else {
        wire_send(address->peer, head, transfer->staging, &payload);
        finish(transfer);
    }
}

/* Sends the explicit messages with that address, in order, up to the first that still lacks its
 * hold. */
static void send_in_turn(struct address address) {
    for (struct transfer *first;
         (first = transfer_at(matching_first(&address, SENDER))) && first->is_ready;) {
        matching_remove(&first->entry);
        send(first);
    }
}

/* ---- Receiving ------------------------------------------------------------------------------- */

static bool may_lose_write(const struct transfer *transfer) {
    return transfer->follows_hold && transfer->envelope->is_unwritten;
}

static void end_receive(struct bulk *bulk) {
    struct transfer *transfer = CONTAINER_OF(bulk, struct transfer, bulk);
    const rigel_mpi_packing *packing = &transfer->packing;
    if (packing->unpack) {
        rigel_fail("its unpack function failed"); /* unless it says why */
        if (packing->unpack(packing->arg, &transfer->buffer, transfer->staging,
                            transfer->envelope->payload_bytes) != 0)
            transfer_fail_message(transfer, RIGEL_ETASK, rigel_error_message());
    }
    note_fingerprint(transfer);
    if (may_lose_write(transfer) && transfer->after_hold != transfer->before_hold &&
        transfer->after_hold != whole_fingerprint(transfer))
        transfer_fail_message(
            transfer, RIGEL_ESTATE,
            "this rank wrote the data under that hold and its owner did not, so the "
            "write is lost; write it on the owner, or call rigel_mpi_move first");
    if (transfer->has_hold) {
        exchange.messages_received++;
        exchange.bytes_received += transfer->envelope->payload_bytes;
    }
    finish(transfer);
}

/* Says whether the message fits the receiving handle. For a layout, it also copies the sender's
 * descriptor into the handle's. */
static bool prepare_handle(struct transfer *transfer, struct text *reason) {
    struct envelope *envelope = transfer->envelope;
    const rigel_layout *layout = transfer->info.layout;
    size_t bytes = layout ? 0 : payload_size(&(struct payload){.buffer = transfer->buffer});
    if (envelope->is_packed && transfer->packing.unpack)
        return true;
    if (envelope->is_packed || transfer->packing.unpack)
        text_add(reason, "only one of the two ranks has given the handle a packing");
    else if (envelope->array_count != (layout ? layout->array_count : 0) ||
             envelope->metadata_bytes != (layout ? metadata_size(layout) : 0))
        text_add(reason, "the two handles have different layouts");
    else if (layout)
        return metadata_apply(layout, transfer->buffer.ptr, envelope_metadata(envelope), reason);
    else if (envelope->payload_bytes != bytes)
        text_add(reason, "the message has %" PRIu64 " bytes, and the handle %zu",
                 envelope->payload_bytes, bytes);
    else
        return true;
    return false;
}

static void receive(struct transfer *transfer) {
    struct envelope *envelope = transfer->envelope;
    int peer = transfer->entry.address.peer;
    struct text reason;
    reason.length = 0;
    if (envelope->status)
        transfer_fail(transfer, envelope->status, envelope_metadata(envelope));
    else if (!transfer->status && !prepare_handle(transfer, &reason))
        transfer_fail_message(transfer, RIGEL_EINVAL, reason.chars);
    if (transfer->status) {
        if (envelope->bulk_tag)
            wire_discard_bulk(peer, envelope);
        finish(transfer);
        return;
    }
    if (may_lose_write(transfer))
        transfer->after_hold = whole_fingerprint(transfer);
    struct payload payload = {transfer->buffer, transfer->info.layout, envelope_metadata(envelope)};
    if (envelope->is_packed) {
        transfer->staging = allocate_bytes(envelope->payload_bytes);
        payload = (struct payload){.buffer = bytes_at(transfer->staging, envelope->payload_bytes)};
    }
    transfer->bulk.ended = end_receive;
    if (envelope->bulk_tag) {
        wire_receive_bulk(peer, envelope->bulk_tag, &payload, &transfer->bulk);
    } else {
        payload_write(&payload, envelope_payload(envelope));
        end_receive(&transfer->bulk);
    }
}

/* ---- Matching -------------------------------------------------------------------------------- */

/* If the two ranks' histories differ, the data may be meant for another handle. The receive and the
 * envelope then both stay in the table, until the diagnosis fails them. */
static bool may_match(const struct transfer *transfer, const struct envelope *envelope) {
    bool agrees = transfer->stamp.length == envelope->stamp.length &&
                  transfer->stamp.digest == envelope->stamp.digest;
    if (!agrees)
        divergence_investigate(transfer->entry.address.peer);
    return agrees;
}

/* Gives a receive its envelope if that has come, and otherwise queues the receive. */
static void seek_envelope(struct transfer *transfer) {
    struct match_entry *entry = matching_first(&transfer->entry.address, UNEXPECTED);
    if (!entry || !may_match(transfer, entry->envelope)) {
        matching_add(&transfer->entry);
        return;
    }
    matching_remove(entry);
    transfer->envelope = entry->envelope;
    free(entry);
}

static void discard_envelope(int peer, struct envelope *envelope) {
    if (envelope->kind == EXPLICIT && !divergence_diagnosis()) {
        struct text text = {0};
        text_add(&text, "rank %d never received the message with tag %" PRIu64 " from rank %d",
                 world.rank, envelope->key[1], peer);
        transfers_note_failure(RIGEL_ESTATE, text.chars);
    }
    if (envelope->bulk_tag)
        wire_discard_bulk(peer, envelope);
    free(envelope);
}

void exchange_accept(int peer, struct envelope *envelope) {
    if (exchange.is_closed || divergence_diagnosis()) {
        discard_envelope(peer, envelope);
        return;
    }
    struct address address = {peer, envelope->kind, {envelope->key[0], envelope->key[1]}};
    struct transfer *transfer = transfer_at(matching_first(&address, RECEIVER));
    if (transfer && may_match(transfer, envelope)) {
        matching_remove(&transfer->entry);
        transfer->envelope = envelope;
        if (transfer->is_ready)
            receive(transfer);
        return;
    }
    struct match_entry *entry = allocate_bytes(sizeof *entry);
    *entry = (struct match_entry){.address = address, .side = UNEXPECTED, .envelope = envelope};
    matching_add(entry);
}

void exchange_announce(struct transfer *transfer) {
    if (divergence_diagnosis())
        return;
    if (transfer->kind == SEND)
        matching_add(&transfer->entry);
    else
        seek_envelope(transfer);
}

static void fail_with_diagnosis(struct transfer *transfer) {
    transfer_fail(transfer, RIGEL_ESTATE, divergence_diagnosis());
    finish(transfer);
}

void exchange_begin(struct transfer *transfer) {
    bool is_explicit = transfer->entry.address.kind == EXPLICIT;
    atomic_store_explicit(&transfer->is_ready, true, memory_order_relaxed);
    exchange.waiting++;
    if (transfer->kind == POISON) {
        finish(transfer);
    } else if (divergence_diagnosis() && !transfer->envelope) {
        fail_with_diagnosis(transfer);
    } else if (transfer->kind == SEND && is_explicit) {
        send_in_turn(transfer->entry.address);
    } else if (transfer->kind == SEND) {
        send(transfer);
    } else {
        if (!is_explicit)
            seek_envelope(transfer);
        if (transfer->envelope)
            receive(transfer);
    }
}

void exchange_abandon(void) {
    for (struct match_entry *entry = matching_take_all(), *next; entry; entry = next) {
        next = entry->next;
        if (entry->side == UNEXPECTED) {
            discard_envelope(entry->address.peer, entry->envelope);
            free(entry);
        } else if (transfer_at(entry)->is_ready) {
            fail_with_diagnosis(transfer_at(entry));
        }
    }
}

void exchange_close(void) {
    exchange.is_closed = true;
    exchange_abandon();
}

bool exchange_is_waiting(void) {
    return exchange.waiting > 0;
}

rigel_mpi_traffic exchange_traffic(void) {
    return (rigel_mpi_traffic){sizeof(rigel_mpi_traffic), exchange.messages_sent,
                               exchange.messages_received, exchange.bytes_sent,
                               exchange.bytes_received};
}
