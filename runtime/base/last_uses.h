/* Lists the dependencies of an access: an exclusive access follows the shared ones before it, and
 * any other access follows the last exclusive one. graph/dot.c and replay/captured_graph.c need
 * such lists. graph/order.c enforces the same rule without lists. */
#ifndef RIGEL_BASE_LAST_USES_H
#define RIGEL_BASE_LAST_USES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The latest accesses to one piece of data, by ids that are not 0. Its owner makes sure that
 * `readers` has room. */
struct last_uses {
    uint64_t writer;
    uint64_t *readers; /* since that writer */
    size_t reader_count;
};

/* Calls `follow` with each access that a new one depends on, and then records the new one. */
static inline void last_uses_add(struct last_uses *uses, uint64_t id, bool is_exclusive,
                                 void (*follow)(void *context, uint64_t earlier), void *context) {
    size_t readers = is_exclusive ? uses->reader_count : 0;
    for (size_t i = 0; i < readers; i++)
        follow(context, uses->readers[i]);
    if (readers == 0 && uses->writer)
        follow(context, uses->writer);
    if (is_exclusive)
        *uses = (struct last_uses){id, uses->readers, 0};
    else
        uses->readers[uses->reader_count++] = id;
}

#endif
