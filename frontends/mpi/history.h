/* The running digest of what this rank has submitted, and its latest steps.
 *
 * Two ranks compare one sequence. Normally that is every replicated call, and so the same sequence
 * for all peers. When ranks prune, it is the messages between the two, and the collective calls.
 *
 * The thread in a replicated call adds to it, and the progress thread looks things up.
 */
#ifndef RIGEL_MPI_HISTORY_H
#define RIGEL_MPI_HISTORY_H

#include "records.h"

/* A place in a sequence: its length so far, and the digest of that much. */
struct stamp {
    uint64_t length, digest;
};

enum {
    LABELS_KEPT = 3
};

/* A replicated call. All that counts is in `digest`; the rest is for messages. */
struct step {
    uint64_t digest;
    struct site site;
    char task[32];      /* the codelet's name */
    const char *remark; /* a constant that follows the description, or NULL */
    bool is_task;
    uint8_t modes[LABELS_KEPT]; /* 0 if the call has none */
    int rank;                   /* that runs it or gets the data, or RIGEL_MPI_NO_RANK */
    size_t handle_count;
    struct label handles[LABELS_KEPT];
};

/* `task` is a codelet's name, or NULL for any other call. */
void step_begin(struct step *step, struct site site, const char *task, int rank);
void step_add_handle(struct step *step, const struct record *record, rigel_mode mode);

void history_open(size_t room);
void history_close(void);

/* Call these before posting the step's messages. */
void history_add(const struct step *step);
void history_add_collective(const struct step *step);

/* Counts a message of the latest step, for `record` or for none. Returns its number among those
 * that go the same way between the two ranks, and the stamp that both ends must have. */
uint64_t history_add_message(const struct step *step, const struct record *record, int peer,
                             bool is_sent, struct stamp *stamp);

/* When ranks prune: these cancel out over all ranks, by exclusive or, if every pair agrees. */
uint64_t history_checksum(void);

/* How far this rank has come with a peer. */
struct position {
    struct stamp stamp;
    uint64_t sent, received;
};

struct position history_position(int peer);

/* Whether the peer's position is proof of a difference. */
bool history_contradicts(int peer, const struct position *theirs);

/* The digests that are kept, for lengths from `*first`. The caller frees them. */
uint64_t *history_digests(int peer, uint64_t *first, size_t *count);

/* Describes the step that made the sequence so long. False if it is not kept. */
bool history_describe(int peer, uint64_t length, struct text *text);

#endif
