/* A run of recorded tasks that is replayed as one task, whose body launches a CUDA graph. */
#ifndef RIGEL_REPLAY_CAPTURED_GRAPH_H
#define RIGEL_REPLAY_CAPTURED_GRAPH_H

#include "graph/task.h"

/* One recorded call. */
struct step {
    struct codelet *codelet; /* NULL for a discard */
    rigel_task task;         /* with every access in more_data; it owns that and the argument */
    struct site site;
    void *context;                   /* the codelet's */
    struct captured_graph *captured; /* that starts here, or NULL */
};

/* The longest stretch from `steps`, or NULL if fewer than two qualify or memory is short. */
struct captured_graph *captured_graph_new(const struct step *steps, size_t count);
size_t captured_graph_length(const struct captured_graph *captured);

/* False if it cannot run as one now, and the steps must be submitted one by one. */
bool captured_graph_submit(struct captured_graph *captured, const struct step *steps);

/* It lasts until its pending tasks have ended too. */
void captured_graph_drop(struct captured_graph *captured);

#endif
