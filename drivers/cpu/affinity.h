/* Asks the kernel about CPUs directly, which takes far less time than loading hwloc's topology.
 * There is no shared state. */
#ifndef RIGEL_DRIVERS_CPU_AFFINITY_H
#define RIGEL_DRIVERS_CPU_AFFINITY_H

#include <hwloc.h>
#include <stdbool.h>

/* Sets `cpus` to those that any thread of the process may use, and adds OpenMP's places. The
 * calling thread's own mask is not enough, since OpenMP may have pinned it to one core. */
bool affinity_of_process(hwloc_bitmap_t cpus);

/* Binds the calling thread. Sets errno on failure. */
bool affinity_bind(hwloc_const_bitmap_t cpus);

/* How many cores those CPUs lie on; 0 without memory. Paths are read below `root`, which is ""
 * except for a recorded machine. */
int affinity_count_cores(const char *root, hwloc_const_bitmap_t cpus);

#endif
