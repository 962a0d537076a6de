/* The values of rigel_get_local. Only a worker's own bodies touch its list. */
#ifndef RIGEL_SCHED_LOCALS_H
#define RIGEL_SCHED_LOCALS_H

#include <rigel.h>

rigel_status locals_open(int workers);
void locals_close(void);

/* A task that made one took unusually long. */
size_t locals_made_by(int worker);

/* For a stream's worker, call it on the device's thread. */
void locals_destroy(int worker);

#endif
