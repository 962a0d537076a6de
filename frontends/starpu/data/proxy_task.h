/* Holds without sequential consistency. Rigel's holds always keep their place in its order, and
 * only tasks can be loose or bypass. So a proxy task takes the hold's place: its body grants the
 * hold, and its end is deferred until the release.
 *
 * The acquire and the release run on the program's threads, and the grant on one of Rigel's. A
 * granted hold has its guard, and is in its handle's `proxies`, under the handle's lock. It is
 * freed when its task ends. */
#ifndef RIGEL_STARPU_DATA_PROXY_TASK_H
#define RIGEL_STARPU_DATA_PROXY_TASK_H

#include "data/hold_guard.h"

/* These give 0 or a negative errno. The first waits for the grant, and the second calls
 * `granted`. */
int proxy_acquire(call_site site, struct operand hold);
int proxy_acquire_async(call_site site, struct operand hold, rigel_callback *granted, void *arg);

/* How many holds from proxy_acquire the program has now. Rigel counts each as a pending task. */
size_t proxy_count(void);

/* For a try that Rigel has refused: whether only loose tasks can be the reason, which a proxy task
 * need not wait for. */
bool proxy_can_overtake(data_record *handle);

/* Ends such a hold, or only its right to write. False if the handle has none. */
bool proxy_release(call_site site, data_record *handle, bool ends);

#endif
