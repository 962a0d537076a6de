/* Putting a task aside once Rigel has called its body. The task keeps its data and its successors
 * by deferring its end, and an internal task calls the body again later, with the same buffers. */
#ifndef RIGEL_STARPU_TASKS_POSTPONE_H
#define RIGEL_STARPU_TASKS_POSTPONE_H

#include "tasks/job.h"

/* A body. `has_guards` is what postpone was given. */
typedef int resumable(const rigel_call *call, bool has_guards);

struct postponement {
    resumable *resume;
    rigel_event until; /* may be zero */
    int worker;        /* a CPU worker, or -1 for any that the task may use */
    bool has_guards;   /* by then */
};

/* Buffers outlast a body only in main memory, and only if no check has put copies in their place.
 */
static inline bool can_postpone(const rigel_call *call) {
    return call->device < 0 && !layer.has_checks;
}

/* Whether the task has scratch space or a partial result, which belong to its worker. */
bool has_private_buffers(const rigel_call *call);

/* The body must return 0 after this, and touch its data no more. */
void postpone(const rigel_call *call, struct postponement postponement);

#endif
