/* The report of RIGEL_STATS: counts and times by worker, by codelet and by direction of copy. The
 * thread that shuts Rigel down prints it. */
#ifndef RIGEL_PROFILE_STATS_H
#define RIGEL_PROFILE_STATS_H

#include "base/clock.h"

/* Prints RIGEL_STATS, once all tasks have ended. */
void stats_print(nanos run_time);

#endif
