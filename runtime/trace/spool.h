/* A bounded buffer in front of an output. One thread at a time fills it with finished records, and
 * writes it out when it is full, so nothing is ever dropped. What is in it also goes out on a
 * timer, at exit and on a crash, for which its owner need not be alive or willing. */
#ifndef RIGEL_TRACE_SPOOL_H
#define RIGEL_TRACE_SPOOL_H

#include "trace/output.h"

enum {
    SPOOL_ROOM = 256 << 10,
    LARGEST_RECORD = 8 << 10
};

struct spool {
    char *bytes;
    _Atomic size_t filled;
    size_t written; /* the output's lock */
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

void spool_empty(struct spool *spool);

/* Room for LARGEST_RECORD bytes. */
static inline char *spool_reserve(struct spool *spool) {
    if (unlikely(load_relaxed(&spool->filled) > SPOOL_ROOM - LARGEST_RECORD))
        spool_empty(spool);
    return spool->bytes + load_relaxed(&spool->filled);
}

static inline void spool_commit(struct spool *spool, const char *end) {
    store_release(&spool->filled, (size_t)(end - spool->bytes));
}

#endif
