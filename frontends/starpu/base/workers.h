/* Starting, pinning and checking workers. */
#ifndef RIGEL_STARPU_BASE_WORKERS_H
#define RIGEL_STARPU_BASE_WORKERS_H

#include "base/layer.h"

/* Fills `layer` from the running Rigel. Gives 0 or a negative errno. */
int workers_open(call_site site);
void workers_close(void);

/* Pins the calling CPU worker to a logical hardware thread. False if it may not run there. */
bool worker_bind(unsigned bindid);

#endif
