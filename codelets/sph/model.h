/* From the program's setup to the constants of a run. */
#ifndef SPH_MODEL_H
#define SPH_MODEL_H

#include "lattice.h"

/* Checks the setup, fills in its defaults, and refuses a size beyond the machine's memory. */
rigel_status sph_model_make(sph_setup *setup, struct sph_lattice *lattice, struct sph_model *model);

/* About what a run takes, in whichever memory it lies. */
double sph_model_bytes(const struct sph_model *model, double particles);

#endif
