#include "transfer.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MESSAGES_LISTED = 10,
    /* One message in so many waits for its receive, so that a fast rank cannot flood a slow one. */
    PACING = 1024
};

static struct {
    pthread_mutex_t mutex;
    struct transfer *oldest, *newest;
    _Atomic size_t count; /* written under the mutex, and read without it */
    _Atomic uint64_t finished;
    struct failure failure;
} pending = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* ---- Failures -------------------------------------------------------------------------------- */

void transfer_fail(struct transfer *transfer, rigel_status status, const char *cause) {
    if (transfer->status)
        return;
    size_t bytes = strlen(cause) + 1;
    transfer->status = status;
    transfer->cause = memcpy(allocate_bytes(bytes), cause, bytes);
}

static void describe(const struct transfer *transfer, struct text *text) {
    const struct address *address = &transfer->entry.address;
    text_add(text, transfer->kind == SEND ? "the send" : "the receive");
    if (*transfer->name)
        text_add(text, " of \"%s\"", transfer->name);
    text_add(text, " %s rank %d", transfer->kind == SEND ? "to" : "from", address->peer);
    if (address->kind == EXPLICIT)
        text_add(text, " with tag %" PRIu64, address->key[1]);
    if (!transfer->is_derived && address->key[0])
        text_add(text, " on channel %" PRIu64, address->key[0]);
    text_add(text, ", for %s", transfer->site.call);
    text_add_site(text, transfer->site);
}

void transfer_fail_message(struct transfer *transfer, rigel_status status, const char *reason) {
    struct text text = {0};
    describe(transfer, &text);
    text_add(&text, ", failed: %s", reason);
    transfer_fail(transfer, status, text.chars);
    if (!transfer->callback && !transfer->done.serial)
        transfers_note_failure(status, text.chars);
}

void transfers_note_failure(rigel_status status, const char *message) {
    pthread_mutex_lock(&pending.mutex);
    if (!pending.failure.status) {
        pending.failure.status = status;
        pending.failure.message.length = 0;
        text_add(&pending.failure.message, "%s", message);
    }
    pthread_mutex_unlock(&pending.mutex);
}

rigel_status transfers_collect_failure(void) {
    pthread_mutex_lock(&pending.mutex);
    rigel_status status = failure_restore(&pending.failure);
    pending.failure.status = RIGEL_OK;
    pthread_mutex_unlock(&pending.mutex);
    return status;
}

/* ---- From start to end ----------------------------------------------------------------------- */

struct transfer *transfer_new(enum transfer_kind kind, rigel_handle handle, struct site site) {
    struct transfer *transfer = allocate_bytes(sizeof *transfer);
    *transfer = (struct transfer){.kind = kind,
                                  .entry.side = kind == SEND ? SENDER : RECEIVER,
                                  .site = site,
                                  .handle = handle};
    if (!handle.generation)
        return transfer;
    rigel_status status = rigel_get_handle(handle, &transfer->info);
    if (status)
        transfer_fail(transfer, status, rigel_error_message());
    copy_name(transfer->name, sizeof transfer->name, transfer->info.name);
    transfer->packing = record_packing(handle);
    if (transfer->info.managed && !transfer->packing.pack && kind != POISON)
        transfer_fail(transfer, RIGEL_EINVAL,
                      "managed data cannot travel without rigel_mpi_set_packing");
    return transfer;
}

void transfer_derive(struct transfer *transfer, const struct step *step,
                     const struct record *record, int peer) {
    bool is_sent = transfer->kind == SEND,
         is_by_tag = record && record->is_matched_by_tag && !step->is_doubtful;
    uint64_t number = is_by_tag
                          ? history_count_tagged(peer, is_sent)
                          : history_add_message(step, record, peer, is_sent, &transfer->stamp);
    transfer->entry.address =
        is_by_tag ? (struct address){peer, EXPLICIT, {record->channel, record->label.id}}
                  : (struct address){peer, DERIVED, {number, 0}};
    transfer->is_derived = true;
    transfer->is_synchronous = is_sent && number % PACING == PACING - 1;
}

struct transfer *transfer_of_bytes(enum transfer_kind kind, const struct step *step, int peer,
                                   void *bytes, size_t count) {
    struct transfer *transfer = transfer_new(kind, (rigel_handle){0}, step->site);
    transfer->buffer = bytes_at(bytes, count);
    transfer_derive(transfer, step, NULL, peer);
    return transfer;
}

rigel_event transfer_make_event(struct transfer *transfer, const char *name) {
    if (rigel_event_create_at(&transfer->done, name, transfer->site.file, transfer->site.line))
        abort_job("cannot make an event to wait for the others", EXIT_FAILURE);
    return transfer->done;
}

rigel_status transfer_await(struct transfer *transfer) {
    struct site site = transfer->site;
    rigel_event done = transfer_make_event(transfer, "the other ranks' arrival");
    transfer_post(transfer);
    return wait_as(site, done);
}

/* Runs on whichever thread clears the hold's way, perhaps inside rigel_lend. */
static void on_hold_granted(void *arg, rigel_status status, const rigel_buffer *buffer) {
    struct transfer *transfer = arg;
    transfer->has_hold = !status;
    if (status)
        transfer_fail(transfer, status, rigel_error_message());
    else
        transfer->buffer = *buffer;
    request_push(&transfer->granted);
}

void transfer_post(struct transfer *transfer) {
    transfer->posted.kind = TRANSFER_POSTED;
    transfer->granted.kind = TRANSFER_GRANTED;
    pthread_mutex_lock(&pending.mutex);
    LINK_AS_NEWEST(pending, transfer);
    pending.count++;
    pthread_mutex_unlock(&pending.mutex);

    if (transfer->entry.address.kind == EXPLICIT)
        /* They match in the order of the calls, and holds may be granted in another order. */
        request_push(&transfer->posted);
    rigel_mode mode = transfer->kind == SEND ? RIGEL_READ : RIGEL_WRITE;
    if (!transfer->handle.generation) {
        request_push(&transfer->granted);
        return;
    }
    struct site site = transfer->site;
    rigel_status status = CALL_AS(site, rigel_lend_at(transfer->handle, mode, on_hold_granted,
                                                      transfer, site.file, site.line));
    if (status && !transfer->is_derived && transfer->entry.address.kind == EXPLICIT)
        transfer_fail_message(transfer, status, rigel_error_message());
    if (status)
        on_hold_granted(transfer, status, NULL);
}

void transfer_free(struct transfer *transfer) {
    free(transfer->envelope);
    free(transfer->cause);
    free(transfer);
}

void transfer_finish(struct transfer *transfer) {
    if (transfer->has_hold)
        rigel_end_loan(transfer->handle, transfer->status, transfer->cause);
    if (transfer->callback && transfer->status)
        rigel_fail(transfer->cause);
    if (transfer->callback)
        transfer->callback(transfer->callback_arg, transfer->status);

    pthread_mutex_lock(&pending.mutex);
    UNLINK(pending, transfer);
    pending.finished++;
    pending.count--;
    pthread_mutex_unlock(&pending.mutex);

    if (transfer->done.serial)
        rigel_event_signal_with(transfer->done, transfer->status, transfer->cause);
    transfer_free(transfer);
}

/* ---- The pending transfers ------------------------------------------------------------------- */

size_t transfers_pending(void) {
    return pending.count;
}

uint64_t transfers_finished(void) {
    return pending.finished;
}

void transfers_mark_peers(bool *peers) {
    pthread_mutex_lock(&pending.mutex);
    for (const struct transfer *transfer = pending.oldest; transfer; transfer = transfer->newer)
        if (transfer->is_ready)
            peers[transfer->entry.address.peer] = true;
    pthread_mutex_unlock(&pending.mutex);
}

bool transfers_are_ready(int peer) {
    pthread_mutex_lock(&pending.mutex);
    const struct transfer *transfer = pending.oldest;
    while (transfer &&
           (transfer->is_ready || !transfer->is_derived || transfer->entry.address.peer != peer))
        transfer = transfer->newer;
    pthread_mutex_unlock(&pending.mutex);
    return transfer == NULL;
}

static bool is_unanswered(const struct transfer *transfer, int peer,
                          const uint64_t *unreceived_key) {
    const struct address *address = &transfer->entry.address;
    if (address->kind != EXPLICIT || address->peer != peer || !transfer->is_ready)
        return false;
    return transfer->kind == SEND
               ? unreceived_key && memcmp(unreceived_key, address->key, sizeof address->key) == 0
               : !transfer->envelope;
}

bool transfers_describe_unanswered(int peer, bool only_derived, const uint64_t *unreceived_key,
                                   struct text *text) {
    pthread_mutex_lock(&pending.mutex);
    const struct transfer *transfer = pending.newest;
    while (transfer && !(is_unanswered(transfer, peer, unreceived_key) &&
                         (transfer->is_derived || !only_derived)))
        transfer = transfer->older;
    if (transfer)
        describe(transfer, text);
    pthread_mutex_unlock(&pending.mutex);
    return transfer != NULL;
}

void transfers_describe(char *out, size_t room) {
    struct text text = {0};
    size_t unmatched = 0, behind = 0;
    pthread_mutex_lock(&pending.mutex);
    for (const struct transfer *transfer = pending.oldest; transfer; transfer = transfer->newer) {
        if (!transfer->is_ready) {
            behind++;
        } else if (unmatched++ < MESSAGES_LISTED) {
            text_add(&text, "\n  unmatched on rank %d: ", world.rank);
            describe(transfer, &text);
        }
    }
    pthread_mutex_unlock(&pending.mutex);
    if (unmatched > MESSAGES_LISTED)
        text_add(&text, "\n  and %zu more", unmatched - MESSAGES_LISTED);
    if (behind)
        text_add(&text, "\n  messages of rank %d that wait for their data: %zu", world.rank,
                 behind);
    size_t early = matching_unexpected_count();
    if (early)
        text_add(&text, "\n  messages that rank %d has got, with no receive ready: %zu", world.rank,
                 early);
    snprintf(out, room, "%s", text.chars);
}
