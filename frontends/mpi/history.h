/* A log of this rank's replicated calls, by which two ranks can tell whether they made the same
 * ones.
 *
 * Each call is a *step*. Two ranks compare a *sequence* of steps, by its length and its running
 * digest. Normally that is all replicated calls, so one sequence serves for all peers. When ranks
 * prune, each pair has its own: the collective calls, and the messages between the two unless they
 * are matched by tag. The latest
 * steps are kept in a ring, so that a report can describe the one that differs.
 *
 * The replicated thread adds steps, and the progress thread looks them up. One mutex covers the
 * log, and no other lock is taken under it. */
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

/* A replicated call. Ranks compare only `digest`; the other fields describe the call in reports. */
struct step {
    uint64_t digest;
    struct site site;
    char task[32];      /* the codelet's name */
    const char *remark; /* a string literal to add to the description, or NULL */
    bool is_task;
    bool is_doubtful; /* the peer may not know of its message, so only the history can tell */
    uint8_t modes[LABELS_KEPT]; /* 0 if the call has none */
    int rank; /* the rank that runs the task or gets the data, or RIGEL_MPI_NO_RANK */
    size_t handle_count;
    struct label handles[LABELS_KEPT];
};

/* `task` is a codelet's name, or NULL for any other call. */
void step_begin(struct step *step, struct site site, const char *task, int rank);
void step_add_handle(struct step *step, const struct record *record, rigel_mode mode);

void history_open(size_t room);
void history_close(void);

/* These log a step; call them before posting its messages. When ranks prune, only the second logs
 * anything. */
void history_add(const struct step *step);
void history_add_collective(const struct step *step);

/* Counts a message of the latest step; `record` may be NULL. Returns its number among the messages
 * in that direction between the two ranks, and gives the stamp that both ends must have. */
uint64_t history_add_message(const struct step *step, const struct record *record, int peer,
                             bool is_sent, struct stamp *stamp);

/* Counts a message that is matched by tag, and so is no step. Returns the number of earlier such
 * sends to the peer. */
uint64_t history_count_tagged(int peer, bool is_sent);

/* When ranks prune: the exclusive or of a hash of each of this rank's sequences. Both ranks of a
 * pair add the same term if they agree, so the exclusive or over all ranks is 0 if every pair does.
 * Otherwise it is always 0. The replicated thread. */
uint64_t history_checksum(void);

/* How far this rank has come with a peer. */
struct position {
    struct stamp stamp;
    uint64_t sent, received;
};

struct position history_position(int peer);

/* Whether the peer's position is proof of a difference. */
bool history_contradicts(int peer, const struct position *theirs);

/* The `*count` digests that are kept of the sequence with the peer. The first is that of its first
 * `*first` steps. The caller frees the array. */
uint64_t *history_digests(int peer, uint64_t *first, size_t *count);

/* Describes step number `length`, from 1, of the sequence with the peer. False if it is not kept.
 */
bool history_describe(int peer, uint64_t length, struct text *text);

#endif
