/* What the system allows this process. The runtime reports the same, but only once it has started,
 * and ranks must compare theirs before that. */
#ifndef RIGEL_MPI_RESOURCES_H
#define RIGEL_MPI_RESOURCES_H

#include "world.h"

#include <sched.h>

struct cpus {
    cpu_set_t sets[16]; /* 16384 CPUs */
};

/* The CPUs of all threads and of all OpenMP places. With OMP_PROC_BIND, OpenMP has bound the main
 * thread to the first place before main, so that thread's mask says too little. */
void resources_cpus(struct cpus *cpus);

enum {
    MOST_QUOTAS = 8
};

/* A cgroup that limits CPU time. Containers give one cgroup different paths, so it goes by the
 * identity of its folder. */
struct quota {
    uint64_t device, inode;
    double cores; /* 0 past the last */
};

/* Lists those of the process's cgroup and its ancestors, in an array of zeros. */
void resources_quotas(struct quota quotas[MOST_QUOTAS]);

#endif
