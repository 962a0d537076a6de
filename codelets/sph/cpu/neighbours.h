/* Which vector instructions the CPU bodies that need neighbours can use. */
#ifndef SPH_CPU_NEIGHBOURS_H
#define SPH_CPU_NEIGHBOURS_H

#include "gathered.h"

/* Whether this processor has the instruction set. */
bool sph_isa_runs(sph_isa isa);

#endif
