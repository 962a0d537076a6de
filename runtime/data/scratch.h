/* Each worker's own copy of a handle, for RIGEL_SCRATCH. Such a copy is a handle in no table, and
 * is allocated and evicted like any other. The list of copies is made under the graph lock, and the
 * owner of a task fills it without one. */
#ifndef RIGEL_DATA_SCRATCH_H
#define RIGEL_DATA_SCRATCH_H

#include "data/handle.h"
#include "device/workers.h"

/* Gives the handle its list of copies, if it has none. Graph lock. */
rigel_status scratch_open(struct handle *handle);

/* Points the operand at the worker's copy, making that if need be. */
rigel_status scratch_assign(struct operand *operand, size_t worker);

/* While a body waits for its children, or has returned before them, its worker runs other tasks. So
 * its copy leaves the worker's list until the task ends. scratch_put_back returns false if the
 * worker has made another meanwhile; the copy must then be destroyed. */
void scratch_take_out(const struct operand *operand, size_t worker);
bool scratch_put_back(const struct operand *operand, size_t worker);

/* For iterating over the copies, some of which are NULL. */

static inline size_t scratch_count(const struct handle *handle) {
    return handle->features && handle->features->scratch ? (size_t)worker_count() : 0;
}

static inline struct handle *scratch_at(const struct handle *handle, size_t worker) {
    return load_acquire(&handle->features->scratch[worker]);
}

#endif
