/* A rank notices a difference when a message's stamp is not the one that its receive expects, or
 * when the position in a PROBE or a PROBE_REPLY contradicts its own history. Then:
 *
 *   DIGESTS     the rank that noticed sends the peer all the digests that it keeps;
 *   DIFFERENCE  the peer finds the first one that differs, and describes its side of that step;
 *   REPORT      the first rank adds its own side, and sends both to rank 0;
 *   DIAGNOSIS   rank 0 sends the first report that it gets to all, so they fail with one text.
 *
 * A rank in shutdown also answers a PROBE with NO_MORE_MESSAGES, which arrives after everything
 * else that it has sent. An explicit message that still waits for it then leads to a REPORT too. So
 * does a rank in a barrier, for the derived messages that are matched by tag. It can post none
 * until the other rank comes to that barrier.
 *
 * A rank that finds a mistake by itself sends a REPORT, and takes it as its diagnosis at once. */
#include "divergence.h"

#include "transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Each text has one writer: the progress thread for `diagnosis`, the replicated thread for
 * `mistake`. The writer fills the text once, and then sets its flag with release order. A reader on
 * any thread loads the flag with acquire order, and reads the text only if the flag is set. */
static struct {
    bool is_investigating, has_broadcast;
    atomic_bool has_diagnosis, is_shutting_down, has_mistake;
    _Atomic uint64_t barriers; /* twice those that are over, and 1 more within one */
    struct text diagnosis, mistake;
} state;

void divergence_open(void) {
    state.is_investigating = state.has_broadcast = false;
    state.has_diagnosis = false;
    state.is_shutting_down = false;
    state.has_mistake = false;
    state.barriers = 0;
    state.diagnosis.length = state.mistake.length = 0;
}

void divergence_note_shutdown(void) {
    state.is_shutting_down = true;
}

void divergence_note_barrier(void) {
    state.barriers++;
}

const char *divergence_diagnosis(void) {
    return atomic_load_explicit(&state.has_diagnosis, memory_order_acquire) ? state.diagnosis.chars
                                                                            : NULL;
}

static void send_control(int peer, enum envelope_kind kind, uint64_t number, const void *contents,
                         size_t bytes) {
    struct envelope head = {
        .kind = (uint8_t)kind, .key = {number}, .metadata_bytes = (uint32_t)bytes};
    wire_send(peer, head, contents, NULL);
}

static void send_position(int peer, enum envelope_kind kind) {
    struct position position = history_position(peer);
    send_control(peer, kind, 0, &position, sizeof position);
}

void divergence_probe(void) {
    if (state.is_investigating || divergence_diagnosis())
        return;
    bool *peers = allocate((size_t)world.size, sizeof *peers);
    transfers_mark_peers(peers);
    for (int peer = 0; peer < world.size; peer++)
        if (peers[peer] && peer != world.rank)
            send_position(peer, PROBE);
    free(peers);
}

void divergence_investigate(int peer) {
    if (state.is_investigating)
        return;
    state.is_investigating = true;
    uint64_t first;
    size_t count;
    uint64_t *digests = history_digests(peer, &first, &count);
    send_control(peer, DIGESTS, first, digests, count * sizeof *digests);
    free(digests);
}

/* Only the rank that is further on has a digest for the other's position. So a rank that is behind
 * replies with its own position. */
static void answer_probe(int peer, const struct position *theirs, bool may_reply) {
    if (history_contradicts(peer, theirs))
        divergence_investigate(peer);
    else if (may_reply && history_position(peer).stamp.length < theirs->stamp.length)
        send_position(peer, PROBE_REPLY);
}

/* Digests are cumulative, so once two differ, all later ones do. If even the oldest that both ranks
 * keep differs, the first difference may be earlier. No step is described then, and the number is
 * only an upper bound. */
static void answer_digests(int peer, uint64_t their_first, const uint64_t *theirs, size_t count) {
    uint64_t our_first;
    size_t our_count;
    uint64_t *ours = history_digests(peer, &our_first, &our_count);
    uint64_t start = MAX(our_first, their_first), length = start;
    uint64_t end = MIN(our_first + our_count, their_first + count);
    while (length < end && ours[length - our_first] == theirs[length - their_first])
        length++;
    free(ours);
    struct text side = {0};
    if (length < end && (length > start || length == 1))
        history_describe(peer, length, &side);
    send_control(peer, DIFFERENCE, length, side.chars, side.length + 1);
}

static void report_difference(int peer, uint64_t length, const char *their_side) {
    struct text ours = {0}, text = {0};
    int low = MIN(peer, world.rank), high = MAX(peer, world.rank);
    const char *unit = world.prunes ? "shared step" : "call";
    text_add(&text, "ranks %d and %d submit different things", low, high);
    if (*their_side && history_describe(peer, length, &ours))
        text_add(&text, ", first in %s %" PRIu64 ":\n  rank %d: %s\n  rank %d: %s", unit, length,
                 low, low == peer ? their_side : ours.chars, high,
                 low == peer ? ours.chars : their_side);
    else
        text_add(&text,
                 ", first in %s %" PRIu64 " or earlier, which is more than they remember; raise "
                 "`history` in rigel_mpi_config to have it named",
                 unit, length);
    send_control(0, REPORT, 0, text.chars, text.length + 1);
}

/* It carries the key of one of the peer's messages that this rank has not received, if there is
 * one. `barriers` is 0 in shutdown. */
static void send_no_more_messages(int peer, uint64_t barriers) {
    const struct match_entry *unreceived = matching_unreceived(peer);
    send_control(peer, NO_MORE_MESSAGES, barriers,
                 unreceived ? (const void *)unreceived->address.key : "",
                 unreceived ? sizeof unreceived->address.key : 0);
}

/* The peer's barrier lasts for as long as this rank has not come to it. That is read last, so the
 * message was posted before. */
static void report_unanswered(int peer, uint64_t barriers, const uint64_t *unreceived) {
    struct text text = {0};
    text_add(&text, "rank %d has come to %s, and rank %d still waits for ", peer,
             barriers ? "a barrier" : "shutdown", world.rank);
    if (transfers_describe_unanswered(peer, barriers > 0, unreceived, &text) &&
        (!barriers || state.barriers < barriers))
        send_control(0, REPORT, 0, text.chars, text.length + 1);
}

static void broadcast_diagnosis(const char *diagnosis) {
    if (state.has_broadcast)
        return;
    state.has_broadcast = true;
    log_error(diagnosis);
    for (int peer = 0; peer < world.size; peer++)
        send_control(peer, DIAGNOSIS, 0, diagnosis, strlen(diagnosis) + 1);
}

static void set_diagnosis(const char *diagnosis) {
    text_add(&state.diagnosis, "%s", diagnosis);
    atomic_store_explicit(&state.has_diagnosis, true, memory_order_release);
}

/* Rank 0 broadcasts at once. A REPORT to itself would arrive after it has a diagnosis, and would be
 * ignored. */
void divergence_send_mistake(void) {
    const struct text *text = &state.mistake;
    if (divergence_diagnosis())
        return;
    if (world.rank == 0)
        broadcast_diagnosis(text->chars);
    else
        send_control(0, REPORT, 0, text->chars, text->length + 1);
    set_diagnosis(text->chars);
}

/* Requests are served in order, so every transfer that this thread posts later will fail. The
 * request can be static, as it is pushed at most once between init and shutdown. */
void divergence_report_mistake(struct site site, const char *format, ...) {
    static struct request request = {.kind = SEND_MISTAKE};
    if (divergence_failure())
        return;
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&state.mistake, format, arguments);
    va_end(arguments);
    text_add(&state.mistake, " (found by rank %d in %s", world.rank, site.call);
    text_add_site(&state.mistake, site);
    text_add(&state.mistake, ")");
    state.has_mistake = true;
    request_push(&request);
}

const char *divergence_failure(void) {
    return state.has_mistake ? state.mistake.chars : divergence_diagnosis();
}

static void answer(int peer, struct envelope *envelope) {
    void *contents = envelope_metadata(envelope);
    switch (envelope->kind) {
    case DIGESTS:
        answer_digests(peer, envelope->key[0], contents,
                       envelope->metadata_bytes / sizeof(uint64_t));
        break;
    case DIFFERENCE: report_difference(peer, envelope->key[0], contents); break;
    case NO_MORE_MESSAGES:
        report_unanswered(peer, envelope->key[0], envelope->metadata_bytes ? contents : NULL);
        break;
    case REPORT: broadcast_diagnosis(contents); break;
    case DIAGNOSIS: set_diagnosis(contents); break;
    default: answer_probe(peer, contents, envelope->kind == PROBE);
    }
    uint64_t barriers = state.barriers;
    if (envelope->kind == PROBE && state.is_shutting_down)
        send_no_more_messages(peer, 0);
    else if (envelope->kind == PROBE && barriers % 2 && transfers_are_ready(peer))
        send_no_more_messages(peer, barriers);
}

bool divergence_accept(int peer, struct envelope *envelope, bool is_stopping) {
    bool is_answered = !is_stopping && !divergence_diagnosis();
    if (is_answered)
        answer(peer, envelope);
    free(envelope);
    return is_answered && divergence_diagnosis();
}
