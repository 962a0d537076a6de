/* SPHERIC test 2 from rest, with the settings of the DualSPHysics figures that the solver is held
 * against: h/dp = 2, dynamic walls, no output. */
#ifndef RIGEL_BENCH_SPHERIC2_H
#define RIGEL_BENCH_SPHERIC2_H

#include "sph/sph.h"

#include <math.h>

static inline sph_setup spheric2(double dp) {
    static const sph_box water = {{1.992, 0, 0}, {3.22, 1, 0.55}},
                         obstacle = {{0.6635, 0.2985, 0}, {0.8245, 0.7015, 0.161}};
    return (sph_setup){.dimensions = 3,
                       .tank = {{0, 0, 0}, {3.22, 1, 1}},
                       .water = &water,
                       .water_count = 1,
                       .obstacles = &obstacle,
                       .obstacle_count = 1,
                       .dp = dp,
                       .hdp = 2,
                       .walls = SPH_DYNAMIC};
}

/* The water moves towards the dry end and not sideways, and none is lost. `arg` is the state. */
static inline int check_water(void *arg, const sph_snapshot *snapshot) {
    double momentum[3] = {0};
    for (size_t i = 0; i < snapshot->fluid_count; i++)
        for (int axis = 0; axis < 3; axis++)
            momentum[axis] += (double)snapshot->fluid[i].velocity[axis];
    bool is_sound = snapshot->fluid_count == ((const sph_state *)arg)->fluid && momentum[0] < 0 &&
                    fabs(momentum[1]) < -0.01 * momentum[0];
    return is_sound ? 0 : rigel_fail("the water does not run down the tank");
}

#endif
