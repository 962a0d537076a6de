/* One batch of steps of SPHERIC test 2 on the CPUs, alone or under mpirun. Prints its speed in
 * million fluid particle-steps a second.
 *
 *     sph DP
 */
#include <rigel/mpi.h>

#include "../bench.h"
#include "../spheric2.h"
#include "sph/ranks.h"

enum {
    WARM_UP = 2, /* steps, in which the lists get their pages */
    TIMED = 20
};

static void advance_to(sph_simulation *sim, uint64_t steps) {
    while (sph_state_of(sim)->steps < steps)
        must(sph_advance(sim, INFINITY, steps));
}

int main(int argc, char **argv) {
    require(argc == 2, "usage: sph DP");
    const sph_setup setup = spheric2(strtod(argv[1], NULL));
    sph_simulation *sim;
    must(sph_join_ranks());
    must(sph_init(&(rigel_config){.cuda_count = RIGEL_NONE}));
    require(sph_rank_count() > 1 || rigel_mpi_size() == 0, "the lone process runs through MPI");
    must(sph_create(&setup, &sim));
    const sph_state *state = sph_state_of(sim);

    advance_to(sim, WARM_UP);
    double start = seconds_now();
    advance_to(sim, WARM_UP + TIMED);
    double rate = TIMED * (double)state->fluid / (seconds_now() - start) / 1e6;

    must(sph_take_snapshot(sim, check_water, (void *)state));
    must(sph_destroy(sim));
    if (sph_is_leader())
        printf("%.3f\n", rate);
    must(sph_shutdown());
    sph_leave_ranks();
    return 0;
}
