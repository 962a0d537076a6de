/* The chain of `costs hop` on StarPU-MPI. Rank 0 prints the microseconds a hop.
 *
 *     hop_starpu HOPS
 */
#include "../bench.h"

#include <starpu_mpi.h>

static void follow_cpu(void *buffers[], void *arg) {
    (void)arg;
    *(uint64_t *)STARPU_VARIABLE_GET_PTR(buffers[1]) =
        *(const uint64_t *)STARPU_VARIABLE_GET_PTR(buffers[0]) + 1;
}

static struct starpu_codelet follow = {
    .cpu_funcs = {follow_cpu}, .nbuffers = 2, .modes = {STARPU_R, STARPU_W}};

static void wait_for_everyone(void) {
    starpu_mpi_wait_for_all(MPI_COMM_WORLD);
    starpu_mpi_barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    int hops = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    require(hops > 0 && hops % 20 == 0, "usage: hop_starpu HOPS, a multiple of 20");
    /* Ranks that share a name race to write its calibration files. */
    const char *own_rank = getenv("OMPI_COMM_WORLD_RANK");
    if (own_rank)
        setenv("STARPU_HOSTNAME", own_rank, 1);
    require(starpu_mpi_init_conf(&argc, &argv, 1, MPI_COMM_WORLD, NULL) == 0,
            "StarPU does not start");
    require(starpu_mpi_world_size() == 2, "this needs two ranks");
    int me = starpu_mpi_world_rank();
    uint64_t value = 0;
    starpu_data_handle_t ends[2];
    for (int rank = 0; rank < 2; rank++) {
        starpu_variable_data_register(&ends[rank], rank == me ? STARPU_MAIN_RAM : -1,
                                      rank == me ? (uintptr_t)&value : 0, sizeof value);
        starpu_mpi_data_register(ends[rank], rank, rank);
    }
    double start = 0;
    for (int hop = -hops / 10; hop < hops; hop++) {
        if (hop == 0) {
            wait_for_everyone();
            start = seconds_now();
        }
        require(starpu_mpi_task_insert(MPI_COMM_WORLD, &follow, STARPU_R, ends[hop & 1], STARPU_W,
                                       ends[~hop & 1], 0) == 0,
                "a task is refused");
    }
    wait_for_everyone();
    double elapsed = seconds_now() - start;
    for (int rank = 0; rank < 2; rank++)
        starpu_data_unregister(ends[rank]);
    require(value == (uint64_t)(hops + hops / 10 - me), "the chain's result is wrong");
    if (me == 0)
        printf("%.2f\n", 1e6 * elapsed / hops);
    starpu_mpi_shutdown();
    return 0;
}
