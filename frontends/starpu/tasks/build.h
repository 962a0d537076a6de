#ifndef RIGEL_STARPU_TASKS_BUILD_H
#define RIGEL_STARPU_TASKS_BUILD_H

#include "base/descriptor.h"

static inline bool is_mode(int keyword) {
    return keyword > 0 && keyword < STARPU_ACCESS_MODE_MAX;
}

/* NULL after an error. */
struct starpu_task *build_list(call_site site, struct starpu_codelet *cl, va_list list);

int skip_keyword(call_site site, int keyword, va_list *list);

#endif
