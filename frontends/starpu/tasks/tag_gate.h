/* A task that waits for tags may be given more of them meanwhile, and Rigel's tasks cannot gain
 * dependencies. So it also waits for a gate: an internal task that runs when the known dependencies
 * are met, and ends when those declared since are met too. */
#ifndef RIGEL_STARPU_TASKS_TAG_GATE_H
#define RIGEL_STARPU_TASKS_TAG_GATE_H

#include "tasks/tags.h"

/* Gives the gate's end. `on` is as in a rigel_task. */
rigel_event tag_gate_submit(call_site site, struct tag_use use, int on, const struct events *after);

#endif
