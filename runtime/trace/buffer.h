/* A trace buffer stands in front of an output. It is a queue of blocks that its owner, one thread
 * at a time, fills with finished records. Only the flusher thread writes them out, whenever a block
 * is full and on a timer.
 *
 * An owner may hold spin locks, so it never writes to the file and never waits: if the flusher is
 * behind, the queue grows. The calls that start new work keep that bounded, with
 * trace_buffers_throttle. At exit and on a crash the flusher writes the rest, without the owner's
 * help.
 *
 * The two sides share no lock. The owner publishes each record by a release store to its block's
 * `end` (trace_buffer_commit), and a full block by a release store to `next`
 * (trace_buffer_advance). The flusher's set_goal loads both with acquire, so it sees only whole
 * records. Written blocks return to the owner through the `spares` stack. */
#ifndef RIGEL_TRACE_BUFFER_H
#define RIGEL_TRACE_BUFFER_H

#include "trace/output.h"

enum {
    BLOCKS_KEPT = 8, /* a buffer that has more blocks than this is "behind" */
    BLOCK_ROOM = 128 << 10,
    LARGEST_RECORD = 8 << 10
};

struct trace_block {
    _Atomic(char *) end; /* of its records */
    /* The next block in the queue, set once this one is full; or the next spare. */
    _Atomic(struct trace_block *) next;
    char bytes[];
};

struct trace_buffer {
    /* Only the owner uses these two. */
    struct trace_block *current;
    /* Takes the records once memory has run out, and is never written out. */
    struct trace_block *scrap;

    /* Both the owner and the flusher change these two. */
    _Atomic(struct trace_block *) spares;
    _Atomic size_t block_count;

    /* Only the flusher uses these. It has written the oldest block up to `written`, and this round
     * goes on up to `goal`, which lies in `goal_block`. */
    struct trace_block *oldest, *goal_block;
    const char *written, *goal;

    struct output *output;
    struct trace_buffer *older, *newer; /* all buffers, in the order of opening */
};

/* Call before trace_buffers_start. A record reaches the file after all that were committed before
 * it to this buffer, or to one that was opened earlier. */
rigel_status trace_buffer_open(struct trace_buffer *buffer, struct output *output);

/* Starts the flusher, unless no buffer is open. */
rigel_status trace_buffers_start(void);

/* Writes out and frees all buffers, once nobody fills them. */
void trace_buffers_close(void);

/* For a process that is about to end: has all buffers written out, and their outputs sealed. Safe
 * in a signal handler. */
void trace_buffers_seal(void);

bool trace_buffers_are_behind(void);

/* Sleeps while any buffer is behind, so the caller must hold no lock. Any thread may call it, at
 * any time. */
void trace_buffers_throttle(void);

/* Only a buffer's owner may call the rest. */

/* Hands the current block to the flusher, and moves on to an empty one. */
void trace_buffer_advance(struct trace_buffer *buffer);

/* Returns where the next record goes, with room for LARGEST_RECORD bytes. */
static inline char *trace_buffer_reserve(struct trace_buffer *buffer) {
    if (unlikely(load_relaxed(&buffer->current->end) - (char *)buffer->current >
                 BLOCK_ROOM - LARGEST_RECORD))
        trace_buffer_advance(buffer);
    return load_relaxed(&buffer->current->end);
}

/* Publishes the record that ends at `end` to the flusher. */
static inline void trace_buffer_commit(struct trace_buffer *buffer, const char *end) {
    struct trace_block *block = buffer->current;
    store_release(&block->end, block->bytes + (end - block->bytes));
}

#endif
