/* Progress, on stderr: a bar for a terminal, and a plain line now and then for a log. */
#ifndef RIGEL_SPH_PROGRESS_H
#define RIGEL_SPH_PROGRESS_H

#include "common.h"

struct progress {
    bool terminal;
    double started, shown; /* when, by seconds_now */
    int width;             /* of what stands on the terminal's line */
};

void progress_start(struct progress *progress);
void progress_show(struct progress *progress, double fraction, const sph_state *state);

/* Leaves the terminal's line empty. */
void progress_end(const struct progress *progress);

#endif
