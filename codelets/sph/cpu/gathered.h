/* A block with its halo, laid out for vector instructions, and the sweeps over it. */
#ifndef SPH_CPU_GATHERED_H
#define SPH_CPU_GATHERED_H

#include "sph/physics.h"
#include "sph/sph.h"

enum {
    SPH_WIDEST_VECTOR = 16
};

/* Each array has a vector's worth of zeros after the last particle. */
struct sph_neighbours {
    float *x, *y, *z, *vx, *vy, *vz, *excess, *pressure, *volume;
    int32_t *starts; /* for each key from `first_key`, and one more: its first particle */
    int32_t first_key;
};

/* One build of sweep.h. */
struct sph_sweeps {
    void (*press_walls)(const struct sph_model *model, const struct sph_neighbours *near,
                        const struct sph_list *block);
    void (*forces)(const struct sph_model *model, const struct sph_neighbours *near,
                   const struct sph_list *block, struct sph_rate *rates,
                   int64_t limits[SPH_LIMITS]);
};

extern const struct sph_sweeps sph_portable_sweeps, sph_avx2_sweeps, sph_avx512_sweeps;

#endif
