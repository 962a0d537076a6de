/* The slow path of every access that needs more than a place in its handle's order: one to a piece
 * or a whole, one in a mode for tasks alone, and one to a handle that is screened. */
#ifndef RIGEL_API_ADMIT_H
#define RIGEL_API_ADMIT_H

#include "graph/implicit.h"

/* Checks the request's accesses against each other, and inserts what must precede them. It follows
 * an order_prepare of the same request, under the same graph lock. */
rigel_status admit_request(struct implicit_tasks *implicit, const struct request *request);

#endif
