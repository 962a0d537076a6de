/* Keeping the copies of a guarded handle current.
 *
 * Rigel fetches a task's data before the body takes its guards, and takes a copy for good as soon
 * as it has arrived. So a copy can miss a write that nothing orders before or after the task. These
 * calls notice that and mend it. They need the guards, and do nothing for other handles. */
#ifndef RIGEL_STARPU_DATA_REFRESH_H
#define RIGEL_STARPU_DATA_REFRESH_H

#include "data/guard.h"

/* Whether main memory has the last write to each operand. */
bool is_current_on_host(struct guarded access);

/* If it has not, drop the guards, since the body that makes that write may be waiting for them.
 * Then call one of these to bring the data there, and take the guards again. The first gives the
 * event that says when, and leaves the thread free for tasks that have guards. */
rigel_event fetch_to_host(call_site site, struct guarded access);
void fetch_to_host_or_block(struct guarded access);

/* Before an access through that interface on a device. Returns as a body does. */
int refresh_on_device(const struct operand *operand, unsigned node, void *interface);

/* After a hold has written in main memory. Rigel takes the write for one on `node`. */
void publish_hold(data_record *handle, unsigned node);

/* After a body has written through that interface, or queued such work. Returns as it does. */
int publish_from_body(data_record *handle, const rigel_call *call, void *interface);

#endif
