/* The order among the tasks of a CUDA graph, from their accesses, while it is being captured. A
 * task stands for the last node that it queued. */
#ifndef RIGEL_REPLAY_BRANCHES_H
#define RIGEL_REPLAY_BRANCHES_H

#include <stdbool.h>
#include <stddef.h>

struct branches;

/* For so many distinct operands, and accesses in all. NULL without memory. */
struct branches *branches_new(size_t operands, size_t accesses);
void branches_free(struct branches *branches);

/* The distinct nodes that a task must follow. They are valid until the next call. */
size_t branches_before(struct branches *branches, const unsigned short *operands,
                       const bool *writes, size_t count, void *const **nodes);

void branches_add(struct branches *branches, const unsigned short *operands, const bool *writes,
                  size_t count, void *node);

#endif
