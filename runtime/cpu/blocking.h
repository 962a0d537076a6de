/* The threads for bodies whose codelet `blocks`. They are started as they are needed, and are no
 * workers: they take no task from the queues, and may run on any of Rigel's cores. Any thread may
 * call this, and the module has a lock of its own. */
#ifndef RIGEL_CPU_BLOCKING_H
#define RIGEL_CPU_BLOCKING_H

#include "sched/cpu_queues.h"

enum {
    MOST_BLOCKING = 128
};

/* `stand_in` has the index -1, and shows the watchdog what the thread runs. */
typedef void blocking_job(struct cpu_worker *stand_in, struct task *task);

/* Has a thread do the job, now or when one is free. False if the caller must do it itself: no
 * thread can be started, or all are taken and the task is a child, for which they may be waiting.
 */
bool blocking_start(blocking_job *job, struct task *task);

/* For the watchdog: the stand-in of that thread, or NULL if it has not been started. */
struct cpu_worker *blocking_thread_at(int index);

void blocking_stop(void);

#endif
