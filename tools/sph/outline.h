/* Where the body of a 2-D flow ends, whatever drops have left it. */
#ifndef RIGEL_SPH_OUTLINE_H
#define RIGEL_SPH_OUTLINE_H

#include "common.h"

struct outline {
    double front;  /* the water's greatest x */
    double height; /* its greatest z beside the wall at x = 0 */
};

/* Either is 0 where there is no body of water. */
bool find_outline(const sph_particle *fluid, size_t count, double dp, struct outline *outline);

#endif
