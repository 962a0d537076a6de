/* The words of a stall report: the task, where it runs, its usual time and who waits for it. */
#ifndef RIGEL_WATCH_STALL_H
#define RIGEL_WATCH_STALL_H

#include "engine/engine.h"

/* For a task that a thread shows as running. In the callback its operands may be gone. */
static inline bool stall_is_in_callback(const struct task *task) {
    return !task_is(task, IN(RUNNING) | IN(TIMED_OUT) | IN(ZOMBIE));
}

/* Adds what a front end says that other processes wait for: see rigel_set_reporter. No lock held.
 */
extern void (*_Atomic outside_describer)(char *text, size_t room);
void stall_describe_outside(struct text *text);

/* Graph lock. */
void stall_describe_host(struct text *text, struct task *task, const char *worker, nanos duration);

/* The engine's lock. */
void stall_describe_device(struct text *text, const struct engine *engine, struct task *task,
                           nanos duration);

#endif
