/* A hold without sequential consistency. Rigel's holds always keep their place in the order, so a
 * loose or bypassing task stands in: its body grants the hold, and its end waits for the release.
 */
#ifndef RIGEL_STARPU_DATA_PROXY_TASK_H
#define RIGEL_STARPU_DATA_PROXY_TASK_H

#include "data/hold_guard.h"

/* These give 0 or a negative errno. A hold that they grant has its guard. */
int proxy_acquire(call_site site, struct operand hold);
int proxy_acquire_async(call_site site, struct operand hold, rigel_callback *granted, void *arg);

/* How many holds from proxy_acquire the program has now. Rigel counts each as a pending task. */
size_t proxy_count(void);

/* Whether what keeps Rigel from granting a hold now is loose tasks, which a stand-in passes. */
bool proxy_can_overtake(data_record *handle);

/* Ends such a hold, or only its right to write. False if the handle has none. */
bool proxy_release(call_site site, data_record *handle, bool ends);

#endif
