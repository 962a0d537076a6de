/* Filling a starpu_task from a list of arguments, with every keyword and every report. insert.h has
 * the fast path for common lists.
 *
 * This runs on the calling thread, on a task that no other thread has yet. */
#ifndef RIGEL_STARPU_TASKS_BUILD_H
#define RIGEL_STARPU_TASKS_BUILD_H

#include "base/descriptor.h"

/* Whether a word of the list is an access mode, which a handle follows. */
static inline bool is_mode(int keyword) {
    return keyword > 0 && keyword < STARPU_ACCESS_MODE_MAX;
}

/* Makes a task from the list. NULL, with a report, after an error. */
struct starpu_task *build_list(call_site site, struct starpu_codelet *cl, va_list list);

/* Moves past the arguments of a keyword that says nothing about the task's data or rank. Gives 0,
 * or -EINVAL and a report if the keyword is unknown. */
int skip_keyword(call_site site, int keyword, va_list *list);

#endif
