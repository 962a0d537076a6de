/* The bound of starpu_bound.h. Submitters count their tasks by kind, under a lock, while
 * `layer.is_bounding`. The times are looked up only when the bound is asked for. */
#ifndef RIGEL_STARPU_TASKS_BOUND_H
#define RIGEL_STARPU_TASKS_BOUND_H

#include "base/descriptor.h"
#include "tasks/codelet.h"

void bound_count(const struct codelet_record *codelet, const struct descriptor *descriptor,
                 size_t operand_count);
void bound_close(void);

#endif
