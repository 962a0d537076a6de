/* Reads the future of data from the tasks that are submitted and have not run: for eviction, for
 * placement and for early write-backs. The answers are only advice. Device threads and whoever
 * places a task call these with no lock held, since they take the graph lock. */
#ifndef RIGEL_POLICY_LOOKAHEAD_H
#define RIGEL_POLICY_LOOKAHEAD_H

#include "graph/task.h"

/* When one memory was last scanned. Zeroed at first. */
struct lookahead_pace {
    nanos next_scan_at, scan_time;
};

/* Notes, for eviction, which task next reads each handle that the device holds, or the host for
 * NULL. The scan visits every pending task, so scans are spaced to take a twentieth of the time at
 * most. */
void lookahead_note_next_uses(const struct device *device, struct lookahead_pace *pace);

/* How many tasks in a row, from this ready one, use `handle` and could do so on a device. Sets
 * `*ends_on_host` if the access after them is known, and must be on the host. */
unsigned lookahead_count_run(const struct task *task, const struct handle *handle,
                             bool *ends_on_host);

/* A link is slower in each direction while it carries both, and a claim that needs new memory may
 * have to wait for a write-back. So the write-back of an output that other tasks will read first is
 * put off while their inputs are still to come. A device's thread keeps those outputs here. */
struct postponed_outputs {
    size_t count;
    struct retired_write {
        struct handle *handle;
        uint64_t writer_serial;
    } at[256];
};

/* Starts or postpones writing back what a retired task wrote, if no later write is submitted.
 * `has_unclaimed` says that the device has ready tasks whose copies have not been started. */
void lookahead_write_back(const struct task *task, bool has_unclaimed,
                          struct postponed_outputs *postponed);

/* Starts the postponed write-backs, unless inputs are arriving. */
void lookahead_resume_write_backs(const struct device *device, struct postponed_outputs *postponed);

/* Whether lookahead_write_back could find anything to copy for this task. Takes no lock. */
bool lookahead_has_large_output(const struct task *task);

#endif
