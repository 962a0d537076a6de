/* Tag dependencies that are declared while a task waits. Rigel's tasks cannot gain dependencies
 * after their submit. So such a task also waits for a gate: an internal task that runs when the
 * known dependencies are met, and ends when those declared since are met too.
 *
 * The gate is submitted with the task, and runs on any worker. Its state is in tags.c. */
#ifndef RIGEL_STARPU_TASKS_TAG_GATE_H
#define RIGEL_STARPU_TASKS_TAG_GATE_H

#include "tasks/tags.h"

/* Submits a gate that waits for `after`, and gives its end. `on` is as in a rigel_task. */
rigel_event tag_gate_submit(call_site site, struct tag_use use, int on, const struct events *after);

#endif
