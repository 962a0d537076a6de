/* The sweeps in plain C. */
#include "sph/one_lane.h"

#define LANES 1
#define LANES_SWEEP static
#define lanes_load(ptr) (*(ptr))
#define lanes_load_some(ptr, count, rest) ((void)(count), *(ptr))
#define lanes_sum(x) (x)
#define lanes_greatest(x) (x)

#include "sweep.h"

const struct sph_sweeps sph_portable_sweeps = {sweep_walls, sweep_forces};
