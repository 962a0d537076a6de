/* Gives tasks their workers' private copies, and merges the partial results of a reduction on the
 * host. This calls the program's identity and combine functions, so no lock may be held. */
#ifndef RIGEL_DATA_REDUCTION_H
#define RIGEL_DATA_REDUCTION_H

#include "data/privates.h"

/* Points the operand at the worker's copy, making that if need be. */
rigel_status privates_assign(struct operand *operand, size_t worker);

/* The handle and the partial results that tasks have contributed to, for a claim on the host. */
size_t privates_gather(const struct operand *target, const struct operand **operands);

/* After that claim: combines them unless there is a cause, and resets them either way. */
void privates_merge(const struct operand *operands, size_t count, struct cause **cause);

#endif
