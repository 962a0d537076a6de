/* A run of recorded tasks that is replayed as one task, whose body launches a CUDA graph. */
#ifndef RIGEL_REPLAY_CAPTURED_GRAPH_H
#define RIGEL_REPLAY_CAPTURED_GRAPH_H

#include "graph/task.h"

/* One recorded call. */
struct step {
    struct codelet *codelet; /* NULL for a discard */
    rigel_task task;         /* with every access in more_data; it owns that and the argument */
    struct site site;
    void *context;           /* the codelet's */
    struct stretch *stretch; /* that starts here, or NULL */
};

/* The longest stretch from `steps`, or NULL if fewer than two qualify or memory is short. */
struct stretch *stretch_new(const struct step *steps, size_t count);
size_t stretch_length(const struct stretch *stretch);

/* False if it cannot run as one now, and the steps must be submitted one by one. */
bool stretch_submit(struct stretch *stretch, const struct step *steps);

/* It lasts until its pending tasks have ended too. */
void stretch_drop(struct stretch *stretch);

#endif
