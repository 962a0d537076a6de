/* The trace of one run: its file, its lanes (the rows that a viewer shows) and its trace writers.
 * Each CPU worker has a writer of its own, and all other threads share one under a lock.
 * docs/tracing.md describes the format. */
#ifndef RIGEL_TRACE_TRACE_H
#define RIGEL_TRACE_TRACE_H

#include "trace/writer.h"

/* Fixed while Rigel runs. */
struct trace {
    /* One for each CPU worker, and then the shared one. NULL without RIGEL_TRACE or RIGEL_STATS. */
    struct trace_writer *writers;
    int worker_count;
};

extern struct trace trace;

/* Opens RIGEL_TRACE, if it is set. CPU worker i is to have lane i + 1. */
rigel_status trace_open(int cpu_workers);

/* Call after trace_buffers_close. */
void trace_close(void);

/* Adds a lane and returns its number. Lanes count from 1, and are shown in that order. Any thread
 * may call this. */
uint32_t trace_add_lane(const char *name);

/* The calling thread's lane, which is added on first use. */
uint32_t trace_own_lane(void);

/* The thread's own writer, or else the shared one, which is then locked until trace_drop_writer. */
struct trace_writer *trace_take_writer(void);
struct trace_writer *trace_take_shared_writer(void);
void trace_drop_writer(struct trace_writer *writer);

/* Ends the open slice on the calling thread's lane, if there is a trace. `failure` may be NULL. */
void trace_end_own_slice(const char *failure);

#endif
