/* What a worker does while its body waits for children and finds no descendant to run: it spins,
 * naps, and at length lends its turn (see turns.h). For that worker's thread, with no lock held. */
#ifndef RIGEL_CPU_IDLE_WAIT_H
#define RIGEL_CPU_IDLE_WAIT_H

#include "sched/cpu_queues.h"

/* One step of waiting until at most `most` children are pending. `since` is when the worker last
 * ran something. */
void idle_wait_step(struct cpu_worker *worker, struct frame *frame, int64_t most, nanos since);

/* Lends the turn until that wait is over. False if it cannot be lent. */
bool idle_wait_lend(struct cpu_worker *worker, struct frame *frame, int64_t most);

#endif
