/* Rigel's workers and devices, as StarPU's workers and memory nodes, and the cores that they run
 * on.
 *
 * Any thread may ask. The answers are fixed during starpu_init, and read without a lock. Only the
 * hwloc topology, which is loaded on first use, has one. */
#ifndef RIGEL_STARPU_BASE_WORKERS_H
#define RIGEL_STARPU_BASE_WORKERS_H

#include "base/layer.h"

/* Fills `layer` from the running Rigel. Gives 0 or a negative errno. */
int workers_open(call_site site);
void workers_close(void);

/* Pins the calling CPU worker to a logical hardware thread. False if it may not run there. */
bool worker_bind(unsigned bindid);

#endif
