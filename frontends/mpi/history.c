#include "history.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum direction {
    NO_MESSAGE,
    SENT,
    RECEIVED
};

struct entry {
    struct stamp stamp;
    int sequence;
    enum direction direction;
    struct step step;
};

/* Only the replicated thread writes, under the mutex, so that thread may also read without it. */
static struct {
    pthread_mutex_t mutex;
    struct position *positions; /* by peer; without pruning, the first stamp serves all */
    uint64_t *tagged_sends;     /* by peer */
    struct entry *ring;
    size_t room, next, kept;
} history = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static int sequence_of(int peer) {
    return world.prunes ? peer : 0;
}

void history_open(size_t room) {
    history.positions = allocate((size_t)world.size, sizeof *history.positions);
    history.ring = allocate(room, sizeof *history.ring);
    history.tagged_sends = allocate((size_t)world.size, sizeof *history.tagged_sends);
    history.room = room;
    history.next = history.kept = 0;
}

void history_close(void) {
    free(history.positions);
    free(history.tagged_sends);
    free(history.ring);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

void step_begin(struct step *step, struct site site, const char *task, int rank) {
    const char *name = task ? task : site.call;
    step->digest = mix(mix_bytes(mix(0, task != NULL), name, strlen(name)), (uint64_t)rank);
    step->site = site;
    step->remark = NULL;
    step->is_doubtful = false;
    step->is_task = task != NULL;
    step->rank = rank;
    step->handle_count = 0;
    copy_name(step->task, sizeof step->task, task);
}

void step_add_handle(struct step *step, const struct record *record, rigel_mode mode) {
    if (!world.prunes) /* a rank that prunes may not know all of a task's handles */
        step->digest = mix(mix(step->digest, record->label.id), mode);
    if (step->handle_count < LABELS_KEPT) {
        step->handles[step->handle_count] = record->label;
        step->modes[step->handle_count] = (uint8_t)mode;
    }
    step->handle_count++;
}

static struct entry *append(int sequence, const struct step *step, uint64_t digest) {
    struct stamp *stamp = &history.positions[sequence].stamp;
    *stamp = (struct stamp){stamp->length + 1, mix(stamp->digest, digest)};
    struct entry *entry = &history.ring[history.next];
    history.next = history.next + 1 == history.room ? 0 : history.next + 1;
    history.kept += history.kept < history.room;
    entry->stamp = *stamp;
    entry->sequence = sequence;
    entry->direction = NO_MESSAGE;
    entry->step = *step;
    return entry;
}

void history_add(const struct step *step) {
    if (!world.prunes)
        history_add_collective(step);
}

void history_add_collective(const struct step *step) {
    pthread_mutex_lock(&history.mutex);
    for (int sequence = 0; sequence < (world.prunes ? world.size : 1); sequence++)
        append(sequence, step, step->digest);
    pthread_mutex_unlock(&history.mutex);
}

uint64_t history_add_message(const struct step *step, const struct record *record, int peer,
                             bool is_sent, struct stamp *stamp) {
    struct position *position = &history.positions[peer];
    pthread_mutex_lock(&history.mutex);
    if (world.prunes) {
        uint64_t digest = mix(step->digest, (uint64_t)(is_sent ? peer : world.rank));
        struct entry *entry = append(peer, step, record ? mix(digest, record->label.id) : digest);
        entry->direction = is_sent ? SENT : RECEIVED;
        entry->step.handle_count = 0;
        if (record)
            step_add_handle(&entry->step, record, 0);
    }
    uint64_t number = is_sent ? position->sent++ : position->received++;
    pthread_mutex_unlock(&history.mutex);
    *stamp = history.positions[sequence_of(peer)].stamp;
    return number;
}

uint64_t history_count_tagged(int peer, bool is_sent) {
    uint64_t earlier = history.tagged_sends[peer];
    history.tagged_sends[peer] += is_sent;
    return earlier;
}

uint64_t history_checksum(void) {
    uint64_t checksum = 0;
    for (int peer = 0; world.prunes && peer < world.size; peer++)
        if (peer != world.rank)
            checksum ^=
                mix(mix(history.positions[peer].stamp.digest, (uint64_t)MIN(peer, world.rank)),
                    (uint64_t)MAX(peer, world.rank));
    return checksum;
}

/* ---- Looking up ------------------------------------------------------------------------------ */

static const struct entry *entry_by_age(size_t age) {
    return &history.ring[(history.next + history.room - 1 - age) % history.room];
}

static const struct entry *find(int peer, uint64_t length) {
    for (size_t age = 0; age < history.kept; age++) {
        const struct entry *entry = entry_by_age(age);
        if (entry->sequence == sequence_of(peer) && entry->stamp.length <= length)
            return entry->stamp.length == length ? entry : NULL;
    }
    return NULL;
}

static struct position position_with(int peer) {
    struct position position = history.positions[peer];
    position.stamp = history.positions[sequence_of(peer)].stamp;
    return position;
}

struct position history_position(int peer) {
    pthread_mutex_lock(&history.mutex);
    struct position position = position_with(peer);
    pthread_mutex_unlock(&history.mutex);
    return position;
}

/* If the ring no longer has the peer's step, the counts of messages can still prove a difference: a
 * rank that is further on must have posted its end of every message that the other has posted. */
bool history_contradicts(int peer, const struct position *theirs) {
    pthread_mutex_lock(&history.mutex);
    struct position ours = position_with(peer);
    const struct entry *entry = find(peer, theirs->stamp.length);
    bool differs = entry ? entry->stamp.digest != theirs->stamp.digest
                         : ours.stamp.length > theirs->stamp.length &&
                               (ours.sent < theirs->received || ours.received < theirs->sent);
    pthread_mutex_unlock(&history.mutex);
    return differs;
}

uint64_t *history_digests(int peer, uint64_t *first, size_t *count) {
    uint64_t *digests = allocate(history.room, sizeof *digests);
    *count = 0;
    pthread_mutex_lock(&history.mutex);
    for (size_t age = history.kept; age-- > 0;)
        if (entry_by_age(age)->sequence == sequence_of(peer))
            digests[(*count)++] = entry_by_age(age)->stamp.digest;
    *first = position_with(peer).stamp.length + 1 - *count;
    pthread_mutex_unlock(&history.mutex);
    return digests;
}

static const char *mode_prefix(uint8_t mode) {
    switch (mode) {
    case RIGEL_READ: return "R ";
    case RIGEL_WRITE: return "W ";
    case RIGEL_READ_WRITE: return "RW ";
    case RIGEL_REDUCTION: return "REDUCE ";
    case RIGEL_COMMUTING_WRITE: return "COMMUTE ";
    default: return "";
    }
}

static void describe_handles(const struct step *step, struct text *text) {
    for (size_t i = 0; i < MIN(step->handle_count, LABELS_KEPT); i++) {
        const struct label *label = &step->handles[i];
        text_add(text, "%s%s", i ? ", " : " (", mode_prefix(step->modes[i]));
        if (*label->name)
            text_add(text, "\"%s\" ", label->name);
        text_add(text, "#%" PRIu64, label->id);
    }
    if (step->handle_count > LABELS_KEPT)
        text_add(text, " and %zu more", step->handle_count - LABELS_KEPT);
    if (step->handle_count)
        text_add(text, ")");
}

static void describe(const struct entry *entry, struct text *text) {
    const struct step *step = &entry->step;
    if (entry->direction != NO_MESSAGE) {
        text_add(text, entry->direction == SENT ? "a send" : "a receive");
        describe_handles(step, text);
        text_add(text, " for ");
    }
    if (step->is_task)
        text_add(text, "task \"%s\"", step->task);
    else
        text_add(text, "%s", step->site.call);
    if (entry->direction == NO_MESSAGE)
        describe_handles(step, text);
    if (step->rank == RIGEL_MPI_EVERY_RANK)
        text_add(text, " on every rank");
    else if (step->rank != RIGEL_MPI_NO_RANK)
        text_add(text, " on rank %d", step->rank);
    text_add_site(text, step->site);
    if (step->remark)
        text_add(text, ", %s", step->remark);
}

bool history_describe(int peer, uint64_t length, struct text *text) {
    pthread_mutex_lock(&history.mutex);
    const struct entry *entry = find(peer, length);
    if (entry)
        describe(entry, text);
    pthread_mutex_unlock(&history.mutex);
    return entry != NULL;
}
