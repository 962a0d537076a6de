/* The threads of the CPU workers. Each takes tasks from sched/cpu_queues.h and runs them, until it
 * is stopped. There is one thread even with no CPU worker, for callbacks and internal tasks. The
 * thread that starts and stops Rigel calls these. */
#ifndef RIGEL_CPU_WORKERS_H
#define RIGEL_CPU_WORKERS_H

#include <rigel.h>

rigel_status workers_start(void);
void workers_stop(void);

#endif
