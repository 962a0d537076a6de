/* Numbers in environment variables, for the layer's settings and for the program's own
 * starpu_getenv calls. Any thread may ask; there is no state. */
#ifndef RIGEL_STARPU_BASE_ENVIRONMENT_H
#define RIGEL_STARPU_BASE_ENVIRONMENT_H

#include "base/layer.h"

/* False if the variable is no number, or no whole one. If it is unset or empty, `*value` stays. */
bool read_number(const char *name, bool is_whole, double *value);

#endif
