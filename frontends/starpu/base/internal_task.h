/* The layer's internal tasks, which order things or carry a callback. No pause holds them back. */
#ifndef RIGEL_STARPU_BASE_INTERNAL_TASK_H
#define RIGEL_STARPU_BASE_INTERNAL_TASK_H

#include "base/layer.h"

/* Submits a task that has its codelet. */
rigel_status submit_internal(call_site site, rigel_task *task);

/* Submits a task that can run on any worker. Its argument starts with the rigel_body to call, which
 * must be brief and launch nothing. */
rigel_status submit_brief(call_site site, rigel_task *task);

/* Submits a task with an empty body. */
rigel_status submit_empty(call_site site, rigel_task *task);

/* rigel_pending_count without the internal tasks. While those come and go, it may count some. */
size_t pending_without_internal_tasks(void);

#endif
