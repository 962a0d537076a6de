/* What each rank has to work with. All ranks hold the same table, so what they derive from it is
 * the same too: how many blocks there are, whose each is, and whether they fit in memory. A lone
 * process is a team of one. */
#ifndef SPH_TEAM_H
#define SPH_TEAM_H

#include <rigel.h>

struct sph_member {
    int cpus, devices; /* the devices count only if they can run the solver's kernels */
    int gpus;          /* those of them that are not simulated */
    double device_memory, host_memory; /* of its first device, and of its whole node */
    char node[72];
};

struct sph_team {
    int count;
    struct sph_member *at; /* by rank */
    int cpus, devices, gpus;
};

/* Waits for the other ranks. Free `at` even after a failure. */
rigel_status sph_team_gather(struct sph_team *team, bool has_devices);

/* The part of the work that falls to a rank. */
double sph_team_share(const struct sph_team *team, int rank);

/* Each rank gets a run of consecutive blocks, as long as its share. It may be empty. */
int sph_team_owner(const struct sph_team *team, int block, int block_count);

/* For so much fluid, in a run that takes `bytes` in all. */
int sph_team_block_count(const struct sph_team *team, size_t fluid, double bytes);

#endif
