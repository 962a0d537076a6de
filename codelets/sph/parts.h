/* What a simulation is made of. */
#ifndef SPH_PARTS_H
#define SPH_PARTS_H

#include "instruments.h"
#include "snapshots.h"
#include "step.h"

struct sph_simulation {
    sph_state state;
    struct sph_lattice lattice;
    struct sph_model model;
    struct sph_team team;
    struct sph_census census;
    struct sph_globals globals;
    struct sph_blocks blocks;
    struct sph_instruments instruments;
    struct sph_snapshots snapshots;
    struct sph_solid solids[SPH_MOST_BOXES];
    sph_box water[SPH_MOST_BOXES], obstacles[SPH_MOST_BOXES]; /* what `state.setup` points to */
    sph_point gauges[SPH_MOST_INSTRUMENTS], probes[SPH_MOST_INSTRUMENTS];
    rigel_status failure; /* that the program has been told of */
};

#endif
