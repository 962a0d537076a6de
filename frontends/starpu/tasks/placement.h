/* Choosing Rigel's codelet for a task, and the workers that may run it, from `where`, can_execute,
 * the codelet's nodes and the task's workerids.
 *
 * This runs at submit, on the submitting thread. Its only state is an atomic counter. */
#ifndef RIGEL_STARPU_TASKS_PLACEMENT_H
#define RIGEL_STARPU_TASKS_PLACEMENT_H

#include "tasks/codelet.h"

struct placement {
    const struct codelet_record *codelet;
    int on; /* as in a rigel_task */
};

/* What the codelet's functions and `where` say, whether or not some worker can run it. */
struct placement place_codelet(const struct starpu_codelet *cl);

/* `task` is NULL if only the codelet has a say. Gives 0, or -ENODEV and a report if no worker can
 * run the task. */
int place_task(call_site site, const struct starpu_codelet *cl, struct starpu_task *task,
               struct placement *placement);

#endif
