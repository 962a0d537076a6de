/* Tasks that the layer submits for itself: to join events, to run a callback later, or to resume a
 * postponed body. A pause does not hold them back, and starpu_task_nsubmitted leaves them out.
 *
 * Any thread may submit one. The only state is two atomic counters. */
#ifndef RIGEL_STARPU_BASE_INTERNAL_TASK_H
#define RIGEL_STARPU_BASE_INTERNAL_TASK_H

#include "base/layer.h"

/* Submits a task whose codelet is filled in. All three functions overwrite fields of `task`. */
rigel_status submit_internal(call_site site, rigel_task *task);

/* Submits a task at the highest priority, for any worker. Its argument starts with the rigel_body
 * to call, which must be brief and launch nothing. */
rigel_status submit_brief(call_site site, rigel_task *task);

/* Submits a task with an empty body. */
rigel_status submit_empty(call_site site, rigel_task *task);

/* rigel_pending_count without the internal tasks. It may count some of those that are being
 * submitted or are ending meanwhile, but never leaves out one of the program's. */
size_t pending_without_internal_tasks(void);

/* The packing of the layer's own codelets, which RIGEL_SAVE_TASK leaves alone. */
extern const rigel_packing never_saved;

#endif
