/* What happens to one particle, and to the clock. For CPUs and GPUs alike; see also pairs.h. */
#ifndef SPH_PHYSICS_H
#define SPH_PHYSICS_H

#include "data.h"

enum {
    SPH_EULER_PERIOD = 40 /* steps; keeps Verlet's odd and even steps together */
};

/* Water tears when it is stretched this far. Otherwise a drop's density falls with every bounce. */
#define SPH_TEARING_EXCESS (-0.05F)

/* A particle as the forces see it. Its volume is relative to that at rest. */
struct sph_body {
    float x, y, z, vx, vy, vz, excess, pressure, volume;
};

/* (1 + e)^7 - 1 as a polynomial, which loses no digits for a small e. */
SPH_SHARED float sph_pressure(const struct sph_model *model, float e) {
    return model->stiffness * e * (7 + e * (21 + e * (35 + e * (35 + e * (21 + e * (7 + e))))));
}

SPH_SHARED float sph_excess_at(const struct sph_model *model, float pressure) {
    return expm1f(log1pf(pressure / model->stiffness) / 7);
}

SPH_SHARED struct sph_body sph_body_of(const struct sph_model *model, const struct sph_list *list,
                                       int32_t index) {
    struct sph_place place = list->places[index];
    struct sph_flow flow = list->motions[index].now;
    struct sph_body body = {(float)place.x,
                            (float)place.y,
                            (float)place.z,
                            flow.vx,
                            flow.vy,
                            flow.vz,
                            flow.excess,
                            sph_pressure(model, flow.excess),
                            1 / (1 + flow.excess)};
    return body;
}

/* The totals of sph_add_force. */
struct sph_force {
    float ax, ay, az, compression, diffusion, approach;
};

SPH_SHARED struct sph_rate sph_rate_of(const struct sph_model *model, const struct sph_body *self,
                                       bool is_wall, struct sph_force sums) {
    float scale = model->gradient_scale;
    float excess_rate =
        (1 + self->excess) * sums.compression + (is_wall ? 0 : model->diffusion * sums.diffusion);
    struct sph_rate rate = {0, 0, 0, scale * excess_rate * (float)model->sound_speed};
    if (!is_wall) {
        rate.ax = scale * sums.ax;
        rate.ay = scale * sums.ay;
        rate.az = scale * sums.az - model->gravity;
    }
    return rate;
}

/* For a particle of the fluid. */
SPH_SHARED void sph_limits_of(const struct sph_body *self, struct sph_rate rate, float approach,
                              int32_t id, int64_t limits[SPH_LIMITS]) {
    limits[SPH_ACCELERATION_SQUARED] =
        sph_extreme(rate.ax * rate.ax + rate.ay * rate.ay + rate.az * rate.az, id);
    limits[SPH_SPEED_SQUARED] =
        sph_extreme(self->vx * self->vx + self->vy * self->vy + self->vz * self->vz, id);
    limits[SPH_APPROACH] = sph_extreme(approach, id);
    limits[SPH_EXCESS] = sph_extreme(self->excess, id);
}

/* An Adami wall, from the totals of sph_add_sample. It fades as the water leaves its support, and
 * never pulls. */
SPH_SHARED float sph_wall_excess(const struct sph_model *model, float weight, float pressure) {
    return pressure > 0 ? sph_excess_at(model, pressure / (weight + 1e-6F)) : 0;
}

SPH_SHARED float sph_stepped(float from, double time, float rate) {
    return (float)((double)from + time * (double)rate);
}

/* What a step needs besides the particles. */
struct sph_stage {
    const struct sph_clock *clock;
    const struct sph_solid *solids;
    size_t solid_count;
};

SPH_SHARED bool sph_is_between(double value, double low, double high) {
    return value > low && value < high;
}

/* Takes back the step along the axes that are named. */
SPH_SHARED void sph_halt(struct sph_place *place, struct sph_motion *motion, struct sph_place from,
                         bool x, bool y, bool z) {
    if (x) {
        place->x = from.x;
        motion->now.vx = motion->before.vx = 0;
    }
    if (y) {
        place->y = from.y;
        motion->now.vy = motion->before.vy = 0;
    }
    if (z) {
        place->z = from.z;
        motion->now.vz = motion->before.vz = 0;
    }
}

/* Pressure holds the water half a spacing off a face, but a drop without pressure would creep in.
 * So nothing passes a face. False if the particle has gone over the rim instead. */
SPH_SHARED bool sph_confine(const struct sph_model *model, const struct sph_stage *stage,
                            struct sph_place from, struct sph_place *place,
                            struct sph_motion *motion) {
    bool past_x = fabs(place->x) > model->inside.x, past_y = fabs(place->y) > model->inside.y;
    if ((past_x || past_y) && place->z > model->inside.z)
        return false;
    sph_halt(place, motion, from, past_x, past_y, place->z < -model->inside.z);
    /* Halting at one solid can leave the particle in another that touches it. Each halt takes back
     * an axis, so there are three at most. */
    size_t next = 0;
    for (int halts = 0; halts < 3 && next < stage->solid_count;) {
        struct sph_place low = stage->solids[next].low, high = stage->solids[next].high;
        next++;
        if (sph_is_between(place->x, low.x, high.x) && sph_is_between(place->y, low.y, high.y) &&
            sph_is_between(place->z, low.z, high.z)) {
            sph_halt(place, motion, from, !sph_is_between(from.x, low.x, high.x),
                     !sph_is_between(from.y, low.y, high.y),
                     !sph_is_between(from.z, low.z, high.z));
            halts++;
            next = 0;
        }
    }
    return true;
}

/* One Verlet step of a particle, into the same place of another list. Says whether it escaped. */
SPH_SHARED bool sph_move(const struct sph_model *model, const struct sph_stage *stage,
                         const struct sph_list *from, const struct sph_rate *rates,
                         const struct sph_list *to, int32_t index) {
    const struct sph_clock *clock = stage->clock;
    struct sph_place place = from->places[index];
    struct sph_motion motion = from->motions[index];
    struct sph_label label = from->labels[index];
    struct sph_rate rate = rates[index];
    bool is_wall = sph_is_wall(&model->grid, label.key);
    if (clock->fault == SPH_SOUND && (!is_wall || model->has_dynamic_walls)) {
        bool is_euler = (int64_t)clock->steps % SPH_EULER_PERIOD == 0;
        double dt = clock->step, span = is_euler ? dt : dt + clock->last_step;
        struct sph_flow now = motion.now, base = is_euler ? now : motion.before;
        place.x += dt * ((double)now.vx + 0.5 * dt * (double)rate.ax);
        place.y += dt * ((double)now.vy + 0.5 * dt * (double)rate.ay);
        place.z += dt * ((double)now.vz + 0.5 * dt * (double)rate.az);
        motion.before = now;
        motion.now.vx = sph_stepped(base.vx, span, rate.ax);
        motion.now.vy = sph_stepped(base.vy, span, rate.ay);
        motion.now.vz = sph_stepped(base.vz, span, rate.az);
        motion.now.excess = sph_stepped(base.excess, span / model->sound_speed, rate.excess);
        float least = is_wall ? 0 : SPH_TEARING_EXCESS;
        motion.now.excess = motion.now.excess < least ? least : motion.now.excess;
        if (!is_wall)
            label.key = sph_confine(model, stage, from->places[index], &place, &motion)
                            ? sph_key_of(&model->grid, place, false)
                            : SPH_ESCAPED;
    }
    to->places[index] = place;
    to->motions[index] = motion;
    to->labels[index] = label;
    return label.key == SPH_ESCAPED;
}

SPH_SHARED void sph_stop_clock(struct sph_clock *clock, enum sph_fault fault, int64_t extreme,
                               double value) {
    clock->fault = fault;
    clock->fault_particle = (double)(extreme & INT32_MAX);
    clock->fault_value = value;
}

/* Ends a step, and sizes the next from the limits that this one's forces found. */
SPH_SHARED void sph_tick(const struct sph_model *model, const int64_t limits[SPH_LIMITS],
                         struct sph_clock *clock) {
    if (clock->fault != SPH_SOUND)
        return;
    clock->time += clock->step;
    clock->steps += 1;
    clock->last_step = clock->step;
    double values[SPH_LIMITS];
    for (int i = 0; i < SPH_LIMITS; i++) {
        values[i] = sph_extreme_value(limits[i]);
        if (!isfinite(values[i]))
            sph_stop_clock(clock, SPH_NOT_A_NUMBER, limits[i], 0);
    }
    if (clock->fault != SPH_SOUND)
        return;
    double acceleration = sqrt(values[SPH_ACCELERATION_SQUARED]),
           ten_speeds = 10 * sqrt(values[SPH_SPEED_SQUARED]);
    double signal = fmax(model->sound_speed, ten_speeds), squeeze = model->h * values[SPH_APPROACH];
    double by_force = sqrt(model->h / fmax(acceleration, (double)model->gravity)),
           by_signal = model->h / (signal + squeeze);
    clock->step = model->cfl * fmin(by_force, by_signal);

    enum sph_limit tightest = by_force < by_signal ? SPH_ACCELERATION_SQUARED
                              : squeeze > signal   ? SPH_APPROACH
                                                   : SPH_SPEED_SQUARED;
    if (values[SPH_EXCESS] > SPH_LARGEST_EXCESS)
        sph_stop_clock(clock, SPH_DENSITY_OUT_OF_RANGE, limits[SPH_EXCESS], values[SPH_EXCESS]);
    else if (clock->step < model->shortest_step)
        sph_stop_clock(clock, SPH_STEP_COLLAPSED, limits[tightest], clock->step);
}

#endif
