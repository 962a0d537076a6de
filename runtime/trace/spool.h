/* A bounded buffer in front of an output: a ring of blocks that one thread at a time fills with
 * finished records. A thread of its own writes them out, whenever a block is full and on a timer.
 * If that falls behind the owner writes too, so nothing is ever dropped. At exit and on a crash the
 * rest goes out, for which the owner need not be alive or willing. */
#ifndef RIGEL_TRACE_SPOOL_H
#define RIGEL_TRACE_SPOOL_H

#include "trace/output.h"

enum {
    SPOOL_BLOCKS = 8,
    BLOCK_ROOM = 128 << 10,
    LARGEST_RECORD = 8 << 10
};

struct spool {
    _Atomic(char *) end; /* of the records in the current block */
    char *limit;         /* beyond which a record may not fit there; the owner's */
    char *bytes;
    _Atomic uint64_t current;   /* blocks count on for ever */
    char *ends[SPOOL_BLOCKS];   /* of those before the current one */
    _Atomic uint64_t unwritten; /* the first such block; these two change under the output's lock */
    size_t written;             /* of that block */
    struct output *output;
    struct spool *next;
};

/* Before spools_start. */
rigel_status spool_open(struct spool *spool, struct output *output);

rigel_status spools_start(void);

/* Writes out and frees all spools, once nobody fills them. */
void spools_close(void);

/* For a process that is about to end: writes out all spools, and seals their outputs. */
void spools_seal(void);

/* These are the owner's. */

void spool_advance(struct spool *spool);

/* Room for LARGEST_RECORD bytes. */
static inline char *spool_reserve(struct spool *spool) {
    if (unlikely(load_relaxed(&spool->end) > spool->limit))
        spool_advance(spool);
    return load_relaxed(&spool->end);
}

static inline void spool_commit(struct spool *spool, const char *end) {
    store_release(&spool->end, spool->bytes + (end - spool->bytes));
}

#endif
