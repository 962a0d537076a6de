/* Reads a container's or a batch job's share of CPU time from its cgroups, of version 1 or 2. There
 * is no shared state. */
#ifndef RIGEL_DRIVERS_CPU_QUOTA_H
#define RIGEL_DRIVERS_CPU_QUOTA_H

/* The tightest quota on this process's cgroup and its ancestors, in cores; 0 without one. Paths are
 * read below `root`, which is "" except for a recorded machine. */
double cpu_quota(const char *root);

#endif
