/* Finds the runs of recorded tasks that can be replayed as one task, whose body launches a CUDA
 * graph. For the thread that ends or replays the recording, with no lock held. */
#ifndef RIGEL_REPLAY_CAPTURED_GRAPH_H
#define RIGEL_REPLAY_CAPTURED_GRAPH_H

#include "graph/prepare.h"
#include "replay/graph_body.h"

/* One recorded call. */
struct step {
    struct codelet *codelet; /* NULL for a discard */
    rigel_task task;         /* with every access in more_data; it owns that and the argument */
    struct site site;
    void *context;                   /* the codelet's */
    struct captured_graph *captured; /* the captured graph that starts at this step, or NULL */
};

/* The longest run from `steps`, or NULL if fewer than two qualify or memory is short. */
struct captured_graph *captured_graph_new(const struct step *steps, size_t count);

/* The task to submit in place of the steps, with their present arguments. This takes a reference,
 * for captured_graph_finalize to drop when the task is over, or else the caller. */
rigel_task captured_graph_task(struct captured_graph *captured, const struct step *steps);
void captured_graph_finalize(const struct task *task);

void captured_graph_drop(struct captured_graph *captured); /* NULL is fine */

#endif
