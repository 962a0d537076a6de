/* Finds the CPUs and the CPU time that the system gives this process.
 *
 * rigel_get_machine cannot serve: it answers only after rigel_init, and ranks must divide the node
 * before that. It also gives only the tightest quota, and not which cgroup sets it.
 *
 * Any thread. The module keeps no state. */
#ifndef RIGEL_MPI_RESOURCES_H
#define RIGEL_MPI_RESOURCES_H

#include "world.h"

#include <sched.h>

struct cpus {
    cpu_set_t sets[16]; /* 16384 CPUs */
};

/* Gives the union of the affinity masks of all threads and of all OpenMP places. The main thread's
 * mask alone says too little: with OMP_PROC_BIND, OpenMP binds that thread to one place before main
 * starts. */
void resources_cpus(struct cpus *cpus);

enum {
    MOST_QUOTAS = 8
};

/* A cgroup that limits CPU time. Two containers may see one cgroup under different paths, so it is
 * identified by the device and inode of its folder. */
struct quota {
    uint64_t device, inode;
    double cores; /* 0 in an unused element of an array */
};

/* Lists the quotas of the process's cgroup and of its ancestors. The array must be zeroed. */
void resources_quotas(struct quota quotas[MOST_QUOTAS]);

#endif
