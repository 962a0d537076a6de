/* The identity and combine functions of RIGEL_SUM, RIGEL_MIN and RIGEL_MAX. No state. */
#ifndef RIGEL_DATA_BUILTIN_REDUCTIONS_H
#define RIGEL_DATA_BUILTIN_REDUCTIONS_H

#include "data/privates.h"

struct reduction reduction_of(rigel_operation operation, rigel_type type);

#endif
