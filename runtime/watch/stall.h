/* Writes the text of a stall report: the task, where it runs, its usual time and who waits for it.
 * The watchdog calls this under the lock that keeps the task from being freed, and prints the text
 * after dropping it. */
#ifndef RIGEL_WATCH_STALL_H
#define RIGEL_WATCH_STALL_H

#include "engine/engine.h"

/* Whether a task that a thread shows as running is past its body. Its operands may then be gone. */
static inline bool stall_is_in_callback(const struct task *task) {
    return !task_is(task, IN(RUNNING) | IN(TIMED_OUT) | IN(ZOMBIE));
}

/* The function given to rigel_set_reporter, or NULL. */
extern void (*_Atomic outside_describer)(char *text, size_t room);
/* Adds what a front end says that other processes wait for. No lock held. */
void stall_describe_outside(struct text *text);

/* For a body or a callback that `worker` runs. Graph lock. */
void stall_describe_host(struct text *text, struct task *task, const char *worker, nanos duration);

/* For a task from engine_running_on. Engine's lock. */
void stall_describe_device(struct text *text, const struct engine *engine, struct task *task,
                           nanos duration);

#endif
