#ifndef RIGEL_PROFILE_STATS_H
#define RIGEL_PROFILE_STATS_H

#include "base/clock.h"

/* Prints RIGEL_STATS, once all tasks have ended. */
void stats_print(nanos run_time);

#endif
