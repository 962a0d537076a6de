/* Work that only a CPU can do, such as writing a file. */
#ifndef SPH_HOST_TASK_H
#define SPH_HOST_TASK_H

#include <rigel.h>

int sph_cpu_workers(void);

/* Submits the task for a CPU worker of that rank, which must own what it writes. If there is none
 * (RIGEL_NCPU=0), this thread acquires the data and calls the body itself. Unless `last` is NULL,
 * the task follows that event and replaces it, on that rank. */
rigel_status sph_host_task(int rank, const rigel_codelet *codelet, const rigel_access *data,
                           size_t count, rigel_value arg, rigel_event *last);

#endif
