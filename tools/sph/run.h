/* One simulation, from its setup to its last file. */
#ifndef RIGEL_SPH_RUN_H
#define RIGEL_SPH_RUN_H

#include "options.h"

enum outcome { /* and exit status */
    FINISHED,
    FAILED,
    REFUSED
};

/* Prints what went wrong. Ends early, but in good order, once `stop_requested` is true. */
enum outcome run_simulation(const struct options *options, bool (*stop_requested)(void));

#endif
