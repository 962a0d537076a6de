/* From a list of arguments to a task. */
#ifndef RIGEL_STARPU_TASKS_INSERT_H
#define RIGEL_STARPU_TASKS_INSERT_H

#include "base/layer.h"

static inline bool is_mode(int keyword) {
    return keyword > 0 && keyword < STARPU_ACCESS_MODE_MAX;
}

static inline unsigned local_mode(unsigned mode) {
    return mode & STARPU_MPI_REDUX ? STARPU_RW | STARPU_COMMUTE : mode;
}

int insert_list(call_site site, struct starpu_codelet *cl, va_list list);

/* NULL after an error. */
struct starpu_task *build_list(call_site site, struct starpu_codelet *cl, va_list list);

/* Submits what that gave, and has it destroyed whatever happens. */
int submit_built(call_site site, struct starpu_task *task);

#endif
