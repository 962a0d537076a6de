/* A run's checkpoint: the solver's state, the settings, and how far the output has come. All ranks
 * make these calls, and get the same result. */
#ifndef RIGEL_SPH_RESUME_H
#define RIGEL_SPH_RESUME_H

#include "state.h"

#ifdef HAVE_HDF5
/* Starts a checkpoint, whose end the leader gets in `saved`. */
bool resume_save(struct run *run);

/* Takes a new run to its folder's checkpoint, if there is one, and sets `is_resumed` and
 * `keeps_files`. It changes no file. */
bool resume_load(struct run *run);
#else
/* The options are refused, so these are never reached. */
#define resume_save(run) false
#define resume_load(run) false
#endif

#endif
