/* What the tasks work on, for CPUs and GPUs alike.
 *
 * Densities are kept as their excess over that at rest, rho / rho0 - 1, and pressures as p / rho0.
 */
#ifndef SPH_DATA_H
#define SPH_DATA_H

#include "grid.h"

#include <stdalign.h>
#include <stddef.h>
#include <string.h>

/* The constants of a run. */
struct sph_model {
    struct sph_grid grid;
    struct sph_place inside; /* the tank's faces and its rim are at plus and minus this */
    double cfl, h, sound_speed;
    double shortest_step;
    float gravity;
    float per_support; /* 1 / 2h */
    float eta_squared;
    float stiffness;      /* c0^2 / 7 */
    float kernel_scale;   /* a particle's volume times W at r = 0 */
    float gradient_scale; /* the same for -|grad W| / r */
    float viscosity;      /* 2 alpha c0 h */
    float diffusion;      /* 0.2 h c0 */
    float settling;       /* g / c0^2: the excess that a metre of depth brings */
    bool has_dynamic_walls;
    int isa;
};

struct sph_solid {
    struct sph_place low, high;
};

/* Aligned, so that a GPU moves one in a single instruction. */
struct sph_flow {
    alignas(16) float vx;
    float vy, vz, excess;
};

struct sph_motion {
    struct sph_flow now, before; /* Verlet needs the last step's too */
};

struct sph_label {
    alignas(8) int32_t key;
    int32_t id;
};

/* Particles, as a custom layout. The count is an array, since kernels decide it. */
struct sph_list {
    int32_t *count;
    struct sph_place *places;
    struct sph_motion *motions;
    struct sph_label *labels;
    int32_t capacity;
};

/* The excess's rate is multiplied by c0, which makes all four accelerations. */
struct sph_rate {
    alignas(16) float ax;
    float ay, az, excess;
};

/* The maxima that limit the step or show a blow-up. Each has the value's bits above the particle's
 * id, so that a reduction over integers finds both, and a NaN wins. */
enum sph_limit {
    SPH_ACCELERATION_SQUARED,
    SPH_SPEED_SQUARED,
    SPH_APPROACH, /* v.r / (r^2 + eta^2) */
    SPH_EXCESS,
    SPH_LIMITS
};

SPH_SHARED int64_t sph_extreme(float value, int32_t id) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (int64_t)(bits & INT32_MAX) << 32 | id;
}

SPH_SHARED double sph_extreme_value(int64_t extreme) {
    uint32_t bits = extreme > 0 ? (uint32_t)(extreme >> 32) : 0;
    float value;
    memcpy(&value, &bits, sizeof value);
    return (double)value;
}

enum sph_fault {
    SPH_SOUND,
    SPH_NOT_A_NUMBER,
    SPH_DENSITY_OUT_OF_RANGE,
    SPH_STEP_COLLAPSED
};

#define SPH_LARGEST_EXCESS 0.3

/* All doubles, so that RIGEL_CHECK can compare it. After a fault it stands still. */
struct sph_clock {
    double time, steps;
    double step, last_step; /* the sizes of the coming step and of the one before */
    double fault, fault_particle, fault_value;
};

/* Sums of the kernel around a gauge's or a probe's point. Blocks add theirs. */
struct sph_sample {
    double fluid, walls, pressure;
};

/* Every task's argument. */
struct sph_job {
    struct sph_model model;
    struct sph_range keys; /* see each codelet */
};

SPH_SHARED void sph_copy_particle(const struct sph_list *to, int32_t at,
                                  const struct sph_list *from, int32_t index) {
    to->places[at] = from->places[index];
    to->motions[at] = from->motions[index];
    to->labels[at] = from->labels[index];
}

/* The first particle of a sorted list whose key is at least `key`. */
SPH_SHARED int32_t sph_find_key(const struct sph_list *list, int32_t key) {
    int32_t low = 0, high = *list->count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (list->labels[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
