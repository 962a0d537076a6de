/* Postponing a task after Rigel has called its body. The task defers its end, so it keeps its data
 * and its successors keep waiting. An internal task calls the body again later, with the same
 * buffers.
 *
 * Only CPU workers do this. The internal task owns the saved call, so there is no lock. */
#ifndef RIGEL_STARPU_TASKS_POSTPONE_H
#define RIGEL_STARPU_TASKS_POSTPONE_H

#include "tasks/job.h"

/* A body that can be called again. `has_guards` is the field of the postponement. */
typedef int resumable(const rigel_call *call, bool has_guards);

struct postponement {
    resumable *resume;
    rigel_event until; /* may be zero */
    int worker;        /* a CPU worker, or -1 for any that the task may use */
    bool has_guards;   /* the task has its guards once `until` is complete */
};

/* Buffers outlast the call of a body only in main memory, and only if RIGEL_CHECK has not put
 * copies in their place. */
static inline bool can_postpone(const rigel_call *call) {
    return call->device < 0 && !layer.has_checks;
}

/* Whether the task has scratch space or a partial result, which belong to its worker. */
bool has_private_buffers(const rigel_call *call);

/* The body must return 0 after this, and touch its data no more. */
void postpone(const rigel_call *call, struct postponement postponement);

#endif
