/* Keeping the copies of a guarded handle up to date.
 *
 * Rigel fetches a task's data before the body takes its guards, and counts a copy as valid as soon
 * as it has arrived. So a copy can miss a write that is not ordered with the task. After each
 * write, the writer drops or marks such copies. Before each access, a stale copy is replaced.
 *
 * This runs in bodies and for holds, with the guards taken unless a function says otherwise. It
 * does nothing for a handle that is not guarded, or without devices. */
#ifndef RIGEL_STARPU_DATA_REFRESH_H
#define RIGEL_STARPU_DATA_REFRESH_H

#include "data/guard.h"

bool may_have_stale_copies(const data_record *handle);

/* Whether main memory has the last write to each operand. */
bool is_current_on_host(struct guarded access);

/* These bring the last write to main memory. Drop the guards first, since the body that makes that
 * write may be waiting for them, and take them again afterwards. The first function gives an event
 * for the end of the fetch, which leaves the worker free for tasks that have guards. */
rigel_event fetch_to_host(call_site site, struct guarded access);
void fetch_to_host_or_block(struct guarded access);

/* Call before an access through that interface on a device. If the copy is marked stale, it is
 * replaced from main memory. Returns as a body does. */
int refresh_on_device(const struct operand *operand, unsigned node, void *interface);

/* Call after a hold has written in main memory. `node` is where Rigel believes the write was made,
 * which differs for a proxy task on a device. */
void publish_hold(data_record *handle, unsigned node);

/* Call after a body has written through that interface, or has queued work that will. Returns as a
 * body does. */
int publish_from_body(data_record *handle, const rigel_call *call, void *interface);

#endif
