/* The command line. */
#ifndef RIGEL_SPH_OPTIONS_H
#define RIGEL_SPH_OPTIONS_H

#include "cases.h"
#include "spacing.h"

#define NO_STEP_LIMIT UINT64_MAX
#define NO_VISCOSITY 1e-12 /* for --alpha 0, since zero asks the solver for its default */

struct options {
    bool help, version;
    const struct flow_case *flow_case; /* NULL for a geometry of the user's own */
    sph_setup setup;                   /* its arrays are those below */
    double time;                       /* infinite if only the steps end the run */
    uint64_t steps;
    unsigned frames;
    const char *out, *compare;
    bool overwrite, resume;
    double checkpoint_every; /* in seconds of the wall clock; infinite for never */
    struct snapping snapping;
    bool own_instruments; /* there is a --gauge or a --probe */

    sph_box water[SPH_MOST_BOXES], obstacles[SPH_MOST_BOXES];
    sph_point gauges[SPH_MOST_INSTRUMENTS], probes[SPH_MOST_INSTRUMENTS];
};

static inline bool has_checkpoints(const struct options *options) {
    return options->resume || isfinite(options->checkpoint_every);
}

extern const char options_help[];
extern const char *const walls_names[2]; /* by sph_walls */

/* `words` ends in NULL. Fills in the defaults too; the solver has the last word on geometry. */
bool parse_options(char **words, struct options *options);

#endif
