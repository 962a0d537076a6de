/* What one particle does to another, written once for every kind of processor.
 *
 * The file that includes this defines `lanes`, which is a float or a vector of them; the attributes
 * LANES_FUNCTION; and lanes_min, lanes_max, lanes_sqrt, lanes_reciprocal and lanes_where_positive.
 * Beyond the support every term is exactly zero, so no lane needs a mask.
 */
#ifndef SPH_PAIRS_H
#define SPH_PAIRS_H

#include "physics.h"

struct sph_others {
    lanes x, y, z, vx, vy, vz, excess, pressure, volume;
};

struct sph_force_lanes {
    lanes ax, ay, az, compression, diffusion, approach;
};

struct sph_sample_lanes {
    lanes weight, pressure;
};

/* 1 - r / 2h within the support. Wendland's C2 kernel is t^4 (5 - 4t), and its gradient t^3 r. */
LANES_FUNCTION lanes sph_nearness(const struct sph_model *model, lanes r_squared) {
    return lanes_max(1 - lanes_sqrt(r_squared) * model->per_support, LANES_ZERO);
}

/* Between a wall and the fluid there is a tenth of the viscosity and no density diffusion. Nor is
 * there tension: a drop keeps the low density that it tore off with, and would be sucked in. */
LANES_FUNCTION void sph_add_force(const struct sph_model *model, const struct sph_body *self,
                                  const struct sph_others *other, bool is_wall,
                                  struct sph_force_lanes *sums) {
    lanes dx = self->x - other->x, dy = self->y - other->y, dz = self->z - other->z;
    lanes r_squared = dx * dx + dy * dy + dz * dz;
    lanes t = sph_nearness(model, r_squared), gradient = t * t * t;
    lanes v_dot_r =
        (self->vx - other->vx) * dx + (self->vy - other->vy) * dy + (self->vz - other->vz) * dz;

    lanes densities = (2 + self->excess) + other->excess;
    lanes per_both = lanes_reciprocal((r_squared + model->eta_squared) * densities);
    lanes per_r_squared = per_both * densities;

    float viscosity = is_wall ? 0.1F * model->viscosity : model->viscosity;
    float pressure = is_wall && self->pressure < 0 ? 0 : self->pressure;
    lanes push = gradient * ((pressure + other->pressure) * self->volume * other->volume -
                             viscosity * lanes_min(v_dot_r, LANES_ZERO) * per_both);
    sums->ax += push * dx;
    sums->ay += push * dy;
    sums->az += push * dz;

    lanes weight = gradient * other->volume;
    sums->compression -= weight * v_dot_r;
    if (!is_wall)
        sums->diffusion += weight * r_squared * per_r_squared *
                           (other->excess - self->excess - model->settling * dz);
    sums->approach = lanes_max(sums->approach, lanes_where_positive(t, v_dot_r * per_r_squared));
}

/* Carries the others' pressure hydrostatically to a point, as Adami's walls and the probes do. */
LANES_FUNCTION void sph_add_sample(const struct sph_model *model, const struct sph_body *point,
                                   const struct sph_others *other, struct sph_sample_lanes *sums) {
    lanes dx = point->x - other->x, dy = point->y - other->y, dz = point->z - other->z;
    lanes t = sph_nearness(model, dx * dx + dy * dy + dz * dz);
    lanes weight = t * t * t * t * (5 - 4 * t) * other->volume;
    sums->weight += weight;
    sums->pressure += weight * (other->pressure - model->gravity * (1 + other->excess) * dz);
}

#endif
