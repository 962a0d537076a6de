/* Gives tasks their workers' private copies, and merges the partial results of a reduction on the
 * host. The thread that owns the task or the merge calls these. They call the program's identity
 * and combine functions, so no lock may be held. */
#ifndef RIGEL_DATA_REDUCTION_H
#define RIGEL_DATA_REDUCTION_H

#include "data/privates.h"

/* Points the operand at the worker's copy, making that if need be. */
rigel_status privates_assign(struct operand *operand, size_t worker);

/* Lists the target and the partial results that tasks have contributed to, as the operands of a
 * claim on the host. Returns their number. */
size_t privates_gather(const struct operand *target, const struct operand **operands);

/* After that claim: combines the partial results into the target unless there is a cause, and
 * resets them to the identity either way. */
void privates_merge(const struct operand *operands, size_t count, struct cause **cause);

#endif
