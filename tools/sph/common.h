/* What every part of rigel-sph uses. */
#ifndef RIGEL_SPH_COMMON_H
#define RIGEL_SPH_COMMON_H

#include "sph/ranks.h"
#include "sph/sph.h"

#define PROGRAM "rigel-sph"
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Sets what rigel_error_message() gives, in a task or outside, and returns false. */
void set_failure(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
#define FAIL(...) (set_failure(__VA_ARGS__), false)

/* Reads a finite decimal number that fills all of the text, but for spaces around it. */
bool parse_number(const char *text, double *number);

/* The least of 1, 2 or 5 times a power of ten that cuts `span` into at most `parts`. */
double tick_spacing(double span, int parts);

/* Of the highest water above the tank's floor. */
double water_height(const sph_setup *setup);

double seconds_now(void);

#endif
