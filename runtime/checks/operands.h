/* The checks of RIGEL_CHECK that look at data: guard, unwritten, readonly, nan and cross. They run
 * on the CPU worker or device thread that runs the task, with no lock held. They may call the body
 * more than once, each time on the same inputs. */
#ifndef RIGEL_CHECKS_OPERANDS_H
#define RIGEL_CHECKS_OPERANDS_H

#include "graph/body.h"

/* How the checks call a body, on whichever worker they run. */
struct runner {
    const struct execution_place *where;
    /* Runs the body to its end on these buffers. A status means that the device failed. */
    rigel_status (*run)(void *context, const rigel_buffer *buffers, struct cause **cause);
    void *context;
};

/* Runs the task on `buffers`, whose inputs are complete, and gives it a cause if a check fails. A
 * status means that the device failed. */
rigel_status checks_run(struct task *task, const rigel_buffer *buffers, const struct runner *runner,
                        struct cause **cause);

#endif
