/* What the submitted tasks tell about the future of data. These take the graph lock. */
#ifndef RIGEL_POLICY_LOOKAHEAD_H
#define RIGEL_POLICY_LOOKAHEAD_H

#include "graph/task.h"

/* Notes, for eviction, which task next reads each handle that the device holds. */
void lookahead_note_next_uses(const struct device *device);

/* How many tasks in a row, from this ready one, will update `handle` and could do so on a device.
 * `*ends_on_host` if the access after them is known, and must be on the host. */
unsigned lookahead_count_run(const struct task *task, const struct handle *handle,
                             bool *ends_on_host);

/* Starts writing back what a retired task wrote, if no later write is submitted. */
void lookahead_write_back(const struct task *task);

/* Whether that could apply. Needs no lock. */
bool lookahead_has_large_output(const struct task *task);

#endif
