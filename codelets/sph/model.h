/* From the program's setup to the constants of a run. */
#ifndef SPH_MODEL_H
#define SPH_MODEL_H

#include "lattice.h"
#include "team.h"

/* Checks the setup, and fills in its defaults. */
rigel_status sph_model_make(sph_setup *setup, struct sph_lattice *lattice, struct sph_model *model);

/* Refuses a size beyond the solver's limits, or beyond the memory of one of the team's nodes. */
rigel_status sph_model_check_size(const struct sph_model *model, const struct sph_lattice *lattice,
                                  const struct sph_team *team);

/* About what a run takes, in whichever memory it lies. */
double sph_model_bytes(const struct sph_model *model, double particles);

#endif
