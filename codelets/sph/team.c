#include "team.h"

#include "host_task.h"
#include "ranks.h"
#include "refuse.h"
#include "sph.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCKS_PER_CPU = 3,
    LEAST_BLOCK = 600, /* fluid particles; below that a block is mostly halo */
    CORES_PER_GPU = 300
};

/* The machine's, or a container's share of it. */
static double host_memory(void) {
    static const char *const limits[] = {"/sys/fs/cgroup/memory.max",
                                         "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        char text[32];
        FILE *file = fopen(limits[i], "re");
        double limit = file && fgets(text, sizeof text, file) ? strtod(text, NULL) : 0;
        bytes = limit > 0 ? fmin(bytes, limit) : bytes;
        if (file)
            fclose(file);
    }
    return bytes;
}

static void describe_own(struct sph_member *own, bool has_devices) {
    own->cpus = sph_cpu_workers();
    own->host_memory = host_memory();
    gethostname(own->node, sizeof own->node - 1);
    rigel_device_info device;
    if (has_devices && rigel_get_device(0, &device) == RIGEL_OK) {
        own->devices = rigel_device_count();
        own->gpus = device.cuda_ordinal >= 0 ? own->devices : 0;
        own->device_memory = (double)device.memory_limit;
    }
}

rigel_status sph_team_gather(struct sph_team *team, bool has_devices) {
    *team = (struct sph_team){.count = sph_rank_count()};
    if (!(team->at = calloc((size_t)team->count, sizeof *team->at)))
        return sph_out_of_memory("the ranks");
    describe_own(&team->at[sph_rank()], has_devices);
    rigel_status status = RIGEL_OK;
    for (int rank = 0; !status && rank < team->count; rank++) {
        status = sph_broadcast(&team->at[rank], sizeof *team->at, rank);
        team->cpus += team->at[rank].cpus;
        team->devices += team->at[rank].devices;
        team->gpus += team->at[rank].gpus;
    }
    return status;
}

/* In cores. A simulated device is one. */
static double power_of(int cpus, int devices, int gpus) {
    return cpus + (devices - gpus) + (double)CORES_PER_GPU * gpus;
}

double sph_team_share(const struct sph_team *team, int rank) {
    const struct sph_member *member = &team->at[rank];
    return power_of(member->cpus, member->devices, member->gpus) /
           power_of(team->cpus, team->devices, team->gpus);
}

/* A block goes to the rank whose share its middle falls in. */
int sph_team_owner(const struct sph_team *team, int block, int block_count) {
    double beyond = (block + 0.5) / block_count;
    int rank = 0;
    while (rank + 1 < team->count && (beyond -= sph_team_share(team, rank)) > 0)
        rank++;
    return rank;
}

/* A GPU is fastest on one block, unless that would not fit. CPUs need a few each, so that one which
 * falls behind is made up for. */
int sph_team_block_count(const struct sph_team *team, size_t fluid, double bytes) {
    double fill = 0; /* how many times the whole run would fill the smallest device */
    bool fits = true;
    for (int rank = 0; rank < team->count; rank++) {
        double own = team->at[rank].devices ? bytes / team->at[rank].device_memory : 0;
        fits = fits && own * sph_team_share(team, rank) <= 1;
        fill = fmax(fill, own);
    }
    if (!fits)
        return (int)fmin(fmax(8 * fill, 2 * team->devices), SPH_MOST_BLOCKS);
    if (team->gpus)
        return team->gpus == 1 ? 1 : (int)fmin(2 * team->gpus, SPH_MOST_BLOCKS);
    int workers = team->cpus + team->devices, worthwhile = (int)(fluid / LEAST_BLOCK);
    int wanted = workers == 1 ? 1 : BLOCKS_PER_CPU * workers;
    worthwhile = worthwhile > workers ? worthwhile - worthwhile % workers : worthwhile;
    return (int)fmin(fmax(fmin(wanted, worthwhile), 1), SPH_MOST_BLOCKS);
}
