/* The trace of one run: its file, its lanes and its pens. docs/tracing.md describes the format. */
#ifndef RIGEL_TRACE_TRACE_H
#define RIGEL_TRACE_TRACE_H

#include "trace/writer.h"

/* Fixed while Rigel runs. */
struct trace {
    struct trace_writer
        *writers; /* by CPU worker, and last the shared one; NULL if nothing is observed */
    int worker_count;
};

extern struct trace trace;

/* Opens RIGEL_TRACE, if it is set. CPU worker i is to have lane i + 1. */
rigel_status trace_open(int cpu_workers);

/* After trace_buffers_close. */
void trace_close(void);

/* Lanes count from 1, and are shown in that order. From any thread. */
uint32_t trace_add_lane(const char *name);

/* The calling thread's lane, which is added on first use. */
uint32_t trace_own_lane(void);

/* The thread's own pen, or else the shared one, which is then locked until trace_drop_writer. */
struct trace_writer *trace_take_writer(void);
struct trace_writer *trace_take_shared_writer(void);
void trace_drop_writer(struct trace_writer *writer);

#endif
