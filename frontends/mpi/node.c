/* rigel_mpi_share_node: divides a node's cores, CPU quota and GPUs among the ranks on it.
 *
 * Only ranks that were given the same resources divide them. So nothing changes if the launcher has
 * bound each rank, or has given it GPUs of its own.
 *
 * It runs on the program's thread before rigel_init, and keeps no state. */
#include "resources.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_GPUS = 64
};

/* What a rank was given. */
struct resources {
    uint64_t cpus, gpus; /* hashes */
    struct quota quotas[MOST_QUOTAS];
};

static uint64_t hash_cpus(void) {
    struct cpus cpus;
    resources_cpus(&cpus);
    return mix_bytes(0, &cpus, sizeof cpus);
}

/* CUDA_VISIBLE_DEVICES does not identify the GPUs: where a cgroup gives each rank its own, CUDA
 * numbers them from 0 on every rank. So the device files that may be opened count too. */
static uint64_t hash_visible_gpus(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    uint64_t hash = visible ? mix_bytes(1, visible, strlen(visible)) : 0;
    for (int i = 0; i < MOST_GPUS; i++) {
        char path[32];
        snprintf(path, sizeof path, "/dev/nvidia%d", i);
        hash = mix(hash, access(path, R_OK | W_OK) == 0);
    }
    return hash;
}

static bool is_under(const struct resources *resources, const struct quota *quota) {
    for (const struct quota *own = resources->quotas; own < resources->quotas + MOST_QUOTAS; own++)
        if (own->device == quota->device && own->inode == quota->inode)
            return true;
    return false;
}

/* Each quota is split evenly among the ranks under it, and this rank must stay within the smallest
 * of its shares. The runtime knows only the tightest quota, so this returns the least divisor of
 * that quota which does so. */
static int quota_divisor(const struct resources *own, const struct resources *all, int size) {
    double tightest = own->quotas->cores;
    for (size_t i = 1; i < MOST_QUOTAS && own->quotas[i].cores > 0; i++)
        tightest = MIN(tightest, own->quotas[i].cores);
    int divisor = 1;
    for (size_t i = 0; i < MOST_QUOTAS && own->quotas[i].cores > 0; i++) {
        int sharers = 0;
        for (int other = 0; other < size; other++)
            sharers += is_under(&all[other], &own->quotas[i]);
        while (tightest / divisor > own->quotas[i].cores / sharers)
            divisor++;
    }
    return divisor;
}

static void count_sharer(rigel_turn *turn, bool is_before) {
    turn->index += is_before;
    turn->count++;
}

rigel_status rigel_mpi_share_node(MPI_Comm comm) {
    struct site site = {.call = "rigel_mpi_share_node"};
    int has_begun, has_ended, rank, size;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (!has_begun || has_ended)
        return refuse(RIGEL_ESTATE, site, "MPI is not running");
    rigel_status status = check_communicator(comm, site);
    if (status)
        return status;
    MPI_Comm node;
    REQUIRE(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    struct resources own = {.cpus = hash_cpus(), .gpus = hash_visible_gpus()};
    resources_quotas(own.quotas);
    struct resources *all = allocate((size_t)size, sizeof own);
    REQUIRE(MPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, node));
    MPI_Comm_free(&node);

    rigel_turn cores = {0}, quota = {0, quota_divisor(&own, all, size)}, gpus = {0};
    for (int other = 0; other < size; other++) {
        if (all[other].cpus == own.cpus)
            count_sharer(&cores, other < rank);
        if (all[other].gpus == own.gpus)
            count_sharer(&gpus, other < rank);
    }
    free(all);
    return rigel_share_machine(cores, quota, gpus);
}
