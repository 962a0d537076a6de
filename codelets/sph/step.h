/* One time step as tasks. */
#ifndef SPH_STEP_H
#define SPH_STEP_H

#include "blocks.h"

/* What all the blocks share. */
struct sph_globals {
    rigel_handle clock;
    rigel_handle limits[2]; /* steps take turns, so that one can begin before the last has ended */
    rigel_handle escaped;
    rigel_handle census;
    rigel_handle solids; /* the obstacles */
};

rigel_status sph_submit_step(const struct sph_blocks *blocks, const struct sph_globals *globals,
                             uint64_t number);

/* Counts the particles of each row into `census`. */
rigel_status sph_submit_census(const struct sph_blocks *blocks, const struct sph_globals *globals);

#endif
