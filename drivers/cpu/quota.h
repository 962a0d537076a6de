/* Reads a container's or a batch job's share of CPU time and memory from its cgroups, of version 1
 * or 2. There is no shared state. */
#ifndef RIGEL_DRIVERS_CPU_QUOTA_H
#define RIGEL_DRIVERS_CPU_QUOTA_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* The tightest quota on this process's cgroup and its ancestors, in cores; 0 without one. Paths are
 * read below `root`, which is "" except for a recorded machine. */
double cpu_quota(const char *root);

struct quota {
    double amount; /* 0 without one */
    bool is_unified;
    char folder[2 * PATH_MAX]; /* of the cgroup that sets it */
};

/* The same for memory, in bytes. */
struct quota memory_quota(const char *root);

/* The bytes of such a quota that are taken, and that the system cannot free by dropping its cache
 * of files. */
size_t memory_taken(const struct quota *quota);

#endif
