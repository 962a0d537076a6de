/* Small tanks, and copies of their particles. */
#ifndef RIGEL_TESTS_SPH_SCENES_H
#define RIGEL_TESTS_SPH_SCENES_H

#include "sph/sph.h"
#include "support/harness.h"

#include <math.h>

/* A column of water that falls onto an obstacle, with 200 to 400 particles of fluid. */
sph_setup dam_break(int dimensions, sph_walls walls);

/* A snapshot that lasts: `all` has the fluid and then the walls. */
struct picture {
    double time;
    size_t fluid_count, count;
    sph_particle *all;
};

struct picture picture_of(sph_simulation *sim);

/* Advances to the step or the time, whichever comes first. */
rigel_status run_until(sph_simulation *sim, double time, uint64_t steps);

/* Creates, runs, takes a picture and destroys. `state` may be NULL. */
struct picture outcome_of(const sph_setup *setup, uint64_t steps, sph_state *state);

/* The largest distance between a particle's two places. */
double farthest_apart(struct picture a, struct picture b);

double speed_of(const sph_particle *particle);

#define assert_between(value, low, high) check_between(value, low, high, #value, __LINE__)
void check_between(double value, double low, double high, const char *name, int line);

#endif
