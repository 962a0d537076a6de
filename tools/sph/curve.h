/* A function of time, given at uneven points and straight between them. */
#ifndef RIGEL_SPH_CURVE_H
#define RIGEL_SPH_CURVE_H

#include "common.h"

struct sample {
    double time, value;
};

/* Zeroed is empty. Times increase. All that follows curve_free needs at least one sample. */
struct curve {
    struct sample *samples;
    size_t count, room;
};

bool curve_add(struct curve *curve, double time, double value);
void curve_free(struct curve *curve);

double curve_start(const struct curve *curve);
double curve_end(const struct curve *curve);

/* Beyond its ends, the curve is level. */
double curve_at(const struct curve *curve, double time);

/* Exact integrals, so that crowded samples count no more than sparse ones. */
double curve_mean(const struct curve *curve, double from, double to);
double curve_rms_difference(const struct curve *a, const struct curve *b, double from, double to);

/* When it first reaches the value; NAN if never. */
double curve_reaches(const struct curve *curve, double value);

/* Its highest sample up to a time. */
struct sample curve_peak(const struct curve *curve, double until);

#endif
