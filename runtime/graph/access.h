/* The access modes: which are valid, what each does to the data, and how it ranks among the other
 * accesses to its handle. A new mode starts in the table of access.c. No state. */
#ifndef RIGEL_GRAPH_ACCESS_H
#define RIGEL_GRAPH_ACCESS_H

#include "data/handle.h"

/* RIGEL_READ, RIGEL_WRITE or both. The other modes are for tasks alone, and have a role. */
static inline bool access_is_basic(unsigned mode) {
    return mode >= RIGEL_READ && mode <= RIGEL_READ_WRITE;
}

/* Whether an access in this mode changes the handle's value. Scratch space does not. */
static inline bool access_writes(unsigned mode) {
    return mode & (RIGEL_WRITE | RIGEL_REDUCTION | RIGEL_COMMUTING_WRITE);
}

/* Whether the access takes no place in the order. On a whole or a piece, RIGEL_BYPASS acts as
 * RIGEL_LOOSE, because the access must still follow the change of view. Graph lock. */
static inline bool access_bypasses(const struct handle *handle, unsigned mode) {
    return (mode & RIGEL_BYPASS) && !handle->order.needs_implicit_tasks;
}

/* For a mode that is not basic: the first checks it, and the second makes its operand, under the
 * graph lock. */
rigel_status access_check_role(unsigned mode, bool is_task);
struct operand access_with_role(struct handle *handle, unsigned mode);

/* The mode that the program gave, as far as the operand still tells. */
unsigned operand_access(const struct operand *operand);

const char *access_name(unsigned mode);

#endif
