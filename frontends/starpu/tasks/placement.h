/* Choosing Rigel's codelet for a task, and the workers that may run it, from `where`, can_execute,
 * the codelet's nodes, and the task's workerids and context.
 *
 * This runs at submit, on the submitting thread. Its only state is an atomic counter. */
#ifndef RIGEL_STARPU_TASKS_PLACEMENT_H
#define RIGEL_STARPU_TASKS_PLACEMENT_H

#include "tasks/codelet.h"

struct placement {
    const struct codelet_record *codelet;
    int on; /* as in a rigel_task */
    unsigned context;
};

/* What the codelet's functions and `where` say, whether or not some worker can run it. */
struct placement place_codelet(const struct starpu_codelet *cl);

/* The codelet that the task would get in that context. */
const struct codelet_record *codelet_for_task(call_site site, const struct starpu_task *task,
                                              unsigned context);

/* `task` is NULL if only the codelet has a say. Gives 0, or a negative errno and a report: -ENODEV
 * if no worker can run the task. */
int place_task(call_site site, const struct starpu_codelet *cl, struct starpu_task *task,
               unsigned context, struct placement *placement);

#endif
