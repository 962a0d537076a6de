/* Counts each codelet's tasks on each worker, for starpu_codelet_display_stats. A worker writes
 * only its own table, without a lock, and any thread may read it. */
#ifndef RIGEL_STARPU_TASKS_USAGE_H
#define RIGEL_STARPU_TASKS_USAGE_H

#include "base/layer.h"

void usage_count(int worker, const struct starpu_codelet *cl);
void usage_close(void);

#endif
