#ifndef RIGEL_STARPU_TASKS_PLACEMENT_H
#define RIGEL_STARPU_TASKS_PLACEMENT_H

#include "tasks/codelet.h"

struct placement {
    const struct codelet_record *codelet;
    int on;
};

/* `task` is NULL for a task that leaves everything to the codelet. -ENODEV without any worker. */
int place_task(call_site site, const struct starpu_codelet *cl, struct starpu_task *task,
               struct placement *placement);

#endif
