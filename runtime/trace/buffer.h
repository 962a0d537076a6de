/* A spool is the buffer in front of an output: a queue of blocks that its owner, one thread at a
 * time, fills with finished records. The writer thread alone writes them out, whenever a block is
 * full and on a timer.
 *
 * An owner may hold spin locks, so it never writes and never waits: if the writer is behind, the
 * queue grows. The calls that start new work keep that bounded, by spools_pace. At exit and on a
 * crash the rest goes out, for which the owner need not be alive or willing. */
#ifndef RIGEL_TRACE_BUFFER_H
#define RIGEL_TRACE_BUFFER_H

#include "trace/output.h"

enum {
    SPOOL_BLOCKS = 8, /* that a spool keeps; with more, it is behind */
    BLOCK_ROOM = 128 << 10,
    LARGEST_RECORD = 8 << 10
};

struct spool_block {
    _Atomic(char *) end; /* of its records */
    _Atomic(struct spool_block *)
        next; /* in the queue, once this one is full; or among the spares */
    char bytes[];
};

struct spool {
    /* The owner's. */
    struct spool_block *current;
    struct spool_block
        *scrap; /* takes the records if there is no memory; it is never written out */

    /* Both sides change these. */
    _Atomic(struct spool_block *) spares;
    _Atomic size_t block_count;

    /* The writer's. It has written the oldest block up to `written`, and goes on up to `goal`. */
    struct spool_block *oldest, *goal_block;
    const char *written, *goal;

    struct output *output;
    struct spool *older, *newer;
};

/* Before spools_start. A record reaches the file after all that were committed before it to this
 * spool, or to one that was opened earlier. */
rigel_status spool_open(struct spool *spool, struct output *output);

rigel_status spools_start(void);

/* Writes out and frees all spools, once nobody fills them. */
void spools_close(void);

/* For a process that is about to end: has all spools written out, and their outputs sealed. Safe
 * in a signal handler. */
void spools_seal(void);

bool spools_are_behind(void);

/* Sleeps while a spool is behind, so the caller must hold no lock. At any time, on any thread. */
void spools_pace(void);

/* These are the owner's. */

void spool_advance(struct spool *spool);

/* Room for LARGEST_RECORD bytes. */
static inline char *spool_reserve(struct spool *spool) {
    if (unlikely(load_relaxed(&spool->current->end) - (char *)spool->current >
                 BLOCK_ROOM - LARGEST_RECORD))
        spool_advance(spool);
    return load_relaxed(&spool->current->end);
}

static inline void spool_commit(struct spool *spool, const char *end) {
    struct spool_block *block = spool->current;
    store_release(&block->end, block->bytes + (end - block->bytes));
}

#endif
