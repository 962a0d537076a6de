/* The words of a stall report: the task, where it runs, its usual time and who waits for it. */
#ifndef RIGEL_WATCH_STALL_H
#define RIGEL_WATCH_STALL_H

#include "engine/engine.h"

/* For what a thread has on its post. In the callback its operands may be gone. Graph lock. */
bool stall_is_in_callback(const struct task *task);

/* Graph lock. */
void stall_describe_host(struct text *text, struct task *task, const char *worker, nanos duration);

/* The engine's lock. */
void stall_describe_device(struct text *text, const struct engine *engine, struct task *task,
                           nanos duration);

#endif
