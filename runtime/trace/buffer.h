/* A spool is the buffer in front of an output: a queue of blocks that its owner, one thread at a
 * time, fills with finished records. The writer thread alone writes them out, whenever a block is
 * full and on a timer.
 *
 * An owner may hold spin locks, so it never writes and never waits: if the writer is behind, the
 * queue grows. The calls that start new work keep that bounded, by trace_buffers_throttle. At exit
 * and on a crash the rest goes out, for which the owner need not be alive or willing. */
#ifndef RIGEL_TRACE_BUFFER_H
#define RIGEL_TRACE_BUFFER_H

#include "trace/output.h"

enum {
    BLOCKS_KEPT = 8, /* that a spool keeps; with more, it is behind */
    BLOCK_ROOM = 128 << 10,
    LARGEST_RECORD = 8 << 10
};

struct trace_block {
    _Atomic(char *) end; /* of its records */
    _Atomic(struct trace_block *)
        next; /* in the queue, once this one is full; or among the spares */
    char bytes[];
};

struct trace_buffer {
    /* The owner's. */
    struct trace_block *current;
    struct trace_block
        *scrap; /* takes the records if there is no memory; it is never written out */

    /* Both sides change these. */
    _Atomic(struct trace_block *) spares;
    _Atomic size_t block_count;

    /* The writer's. It has written the oldest block up to `written`, and goes on up to `goal`. */
    struct trace_block *oldest, *goal_block;
    const char *written, *goal;

    struct output *output;
    struct trace_buffer *older, *newer;
};

/* Before trace_buffers_start. A record reaches the file after all that were committed before it to
 * this spool, or to one that was opened earlier. */
rigel_status trace_buffer_open(struct trace_buffer *buffer, struct output *output);

rigel_status trace_buffers_start(void);

/* Writes out and frees all spools, once nobody fills them. */
void trace_buffers_close(void);

/* For a process that is about to end: has all spools written out, and their outputs sealed. Safe
 * in a signal handler. */
void trace_buffers_seal(void);

bool trace_buffers_are_behind(void);

/* Sleeps while a spool is behind, so the caller must hold no lock. At any time, on any thread. */
void trace_buffers_throttle(void);

/* These are the owner's. */

void trace_buffer_advance(struct trace_buffer *buffer);

/* Room for LARGEST_RECORD bytes. */
static inline char *trace_buffer_reserve(struct trace_buffer *buffer) {
    if (unlikely(load_relaxed(&buffer->current->end) - (char *)buffer->current >
                 BLOCK_ROOM - LARGEST_RECORD))
        trace_buffer_advance(buffer);
    return load_relaxed(&buffer->current->end);
}

static inline void trace_buffer_commit(struct trace_buffer *buffer, const char *end) {
    struct trace_block *block = buffer->current;
    store_release(&block->end, block->bytes + (end - block->bytes));
}

#endif
