/* Sharing out a node. A launcher that binds ranks, or gives them their own GPUs, has done that
 * already: only ranks that were given the same things divide them. */
#include "world.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CORES,
    QUOTA,
    GPUS,
    RESOURCES
};

enum {
    MOST_GPUS = 64
};

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = mix(hash, ((const unsigned char *)bytes)[i]);
    return hash;
}

static uint64_t hash_mask(void) {
    cpu_set_t mask[16] = {0}; /* 16384 CPUs */
    sched_getaffinity(0, sizeof mask, mask);
    return hash_bytes(0, mask, sizeof mask);
}

/* Where a cgroup gives each rank its own GPUs, CUDA numbers them from 0 for every one. */
static uint64_t hash_visible_gpus(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    uint64_t hash = visible ? hash_bytes(1, visible, strlen(visible)) : 0;
    for (int i = 0; i < MOST_GPUS; i++) {
        char path[32];
        snprintf(path, sizeof path, "/dev/nvidia%d", i);
        hash = mix(hash, access(path, R_OK | W_OK) == 0);
    }
    return hash;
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
    uint64_t own[RESOURCES] = {[CORES] = hash_mask(), [GPUS] = hash_visible_gpus()};
    uint64_t(*all)[RESOURCES] = allocate_zeroed((size_t)size, sizeof own);
    REQUIRE(MPI_Allgather(own, RESOURCES, MPI_UINT64_T, all, RESOURCES, MPI_UINT64_T, node));
    MPI_Comm_free(&node);

    rigel_turn turns[RESOURCES] = {0};
    for (int resource = 0; resource < RESOURCES; resource++) {
        for (int other = 0; other < size; other++) {
            bool is_rival = all[other][resource] == own[resource];
            turns[resource].index += is_rival && other < rank;
            turns[resource].count += is_rival;
        }
    }
    free(all);
    return rigel_share_machine(turns[CORES], turns[QUOTA], turns[GPUS]);
}
