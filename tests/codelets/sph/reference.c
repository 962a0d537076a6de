/* The solver's rates against every pair of particles, in double precision and from the textbook
 * formulas. The solver's are read off an Euler step, so nothing of its insides is used. */
#include "scenes.h"

struct constants {
    int dimensions;
    double h, mass, c0, alpha;
};

static double kernel_factor(const struct constants *k) {
    return k->dimensions == 2 ? 7 / (4 * M_PI * pow(k->h, 2)) : 21 / (16 * M_PI * pow(k->h, 3));
}

static double kernel(const struct constants *k, double r) {
    double q = r / k->h;
    return q < 2 ? kernel_factor(k) * pow(1 - q / 2, 4) * (2 * q + 1) : 0;
}

/* grad W is this times the vector between the particles. */
static double kernel_slope(const struct constants *k, double r) {
    double q = r / k->h;
    return q < 2 ? -5 * kernel_factor(k) * pow(1 - q / 2, 3) / (k->h * k->h) : 0;
}

static double pressure_at(const struct constants *k, double density) {
    return SPH_DENSITY * k->c0 * k->c0 / 7 * (pow(density / SPH_DENSITY, 7) - 1);
}

static double between(const sph_particle *a, const sph_particle *b, double r[3]) {
    r[0] = a->position.x - b->position.x;
    r[1] = a->position.y - b->position.y;
    r[2] = a->position.z - b->position.z;
    return sqrt(r[0] * r[0] + r[1] * r[1] + r[2] * r[2]);
}

static double adami_pressure(const struct constants *k, struct picture at,
                             const sph_particle *wall) {
    double weights = 0, sum = 0, r[3];
    for (const sph_particle *other = at.all; other < at.all + at.fluid_count; other++) {
        double weight =
            kernel(k, between(wall, other, r)) * SPH_DENSITY / other->density / kernel_factor(k);
        weights += weight;
        sum += weight * (pressure_at(k, other->density) - other->density * SPH_GRAVITY * r[2]);
    }
    return fmax(sum / (weights + 1e-6), 0);
}

/* The acceleration, and then the density's rate. */
static void rates_of(const struct constants *k, struct picture at, size_t i, double rates[4]) {
    const sph_particle *a = &at.all[i];
    bool is_fluid = i < at.fluid_count;
    memcpy(rates, (double[4]){0, 0, -SPH_GRAVITY, 0}, sizeof(double[4]));
    for (size_t j = 0; j < (is_fluid ? at.count : at.fluid_count); j++) {
        const sph_particle *b = &at.all[j];
        double r[3], distance = between(a, b, r), slope = kernel_slope(k, distance), v_dot_r = 0;
        if (slope == 0)
            continue;
        for (int axis = 0; axis < 3; axis++)
            v_dot_r += ((double)a->velocity[axis] - b->velocity[axis]) * r[axis];
        double softened = distance * distance + 0.01 * k->h * k->h,
               alpha = j < at.fluid_count ? k->alpha : k->alpha / 10;
        double viscosity = v_dot_r < 0 ? -alpha * k->c0 * k->h * v_dot_r /
                                             (softened * (a->density + b->density) / 2)
                                       : 0;
        double own = fmax(pressure_at(k, a->density), j < at.fluid_count ? -INFINITY : 0);
        double pressures = (own + pressure_at(k, b->density)) / (a->density * b->density);
        for (int axis = 0; axis < 3; axis++)
            rates[axis] -= k->mass * (pressures + viscosity) * slope * r[axis];
        rates[3] += a->density * k->mass / b->density * v_dot_r * slope;
        double hydrostatic = SPH_DENSITY * SPH_GRAVITY * r[2] / (k->c0 * k->c0);
        if (is_fluid && j < at.fluid_count)
            rates[3] -= 0.2 * k->h * k->c0 * (b->density - a->density - hydrostatic) * slope *
                        distance * distance / softened * k->mass / b->density;
    }
}

/* By a face of the tank or the obstacle. */
static bool was_halted(const sph_particle *before, const sph_particle *after, int axis) {
    sph_point from = before->position, to = after->position;
    return after->velocity[axis] == 0 && (axis == 0   ? from.x == to.x
                                          : axis == 1 ? from.y == to.y
                                                      : from.z == to.z);
}

static void compare_step(const struct constants *k, sph_walls walls, struct picture before,
                         struct picture after) {
    double dt = after.time - before.time, largest[2] = {0}, worst[2] = {0};
    size_t halted = 0;
    for (size_t i = before.fluid_count; walls == SPH_ADAMI && i < before.count; i++) {
        double pressure = adami_pressure(k, before, &before.all[i]);
        assert_between(after.all[i].pressure - pressure, -0.5, 0.5);
        before.all[i].density = after.all[i].density;
    }
    for (size_t i = 0; i < (walls == SPH_ADAMI ? before.fluid_count : before.count); i++) {
        double rates[4];
        rates_of(k, before, i, rates);
        for (int axis = 0; i < before.fluid_count && axis < 3; axis++) {
            if (was_halted(&before.all[i], &after.all[i], axis) && rates[axis] != 0) {
                halted++;
                continue;
            }
            double acceleration =
                ((double)after.all[i].velocity[axis] - before.all[i].velocity[axis]) / dt;
            largest[0] = fmax(largest[0], fabs(rates[axis]));
            worst[0] = fmax(worst[0], fabs(acceleration - rates[axis]));
        }
        double density = fmax(before.all[i].density + dt * rates[3],
                              (i < before.fluid_count ? 0.95 : 1) * SPH_DENSITY);
        largest[1] = fmax(largest[1], fabs(rates[3]));
        worst[1] = fmax(worst[1], fabs(after.all[i].density - density) / dt);
    }
    assert_in_range(halted, 0, before.fluid_count / 50);
    assert_between(largest[0], SPH_GRAVITY / 2, 1e4);
    assert_between(largest[1], 1, 1e5);
    assert_between(worst[0], 0, 1e-3 * SPH_GRAVITY);
    assert_between(worst[1] / largest[1], 0, 1e-4);
}

static void compare_with_all_pairs(sph_isa isa, int blocks) {
    uint64_t steps =
        SANITIZED ? 40 : 400; /* the water has met the obstacle, and the next is Euler's */
    for (int variant = 0; variant < 4; variant++) {
        sph_setup setup = dam_break(2 + variant / 2, (sph_walls)(variant % 2));
        setup.hdp = (double[]){1.3, 2, 1.5, 2}[variant];
        setup.isa = isa;
        setup.blocks = blocks;
        sph_simulation *sim;
        rigel_status status = sph_create(&setup, &sim);
        if (status && strstr(rigel_error_message(), "this processor has no"))
            skip_test(rigel_error_message());
        must(status);
        setup = sph_state_of(sim)->setup;
        must(run_until(sim, INFINITY, steps));
        struct picture before = picture_of(sim);
        must(run_until(sim, INFINITY, steps + 1));
        struct picture after = picture_of(sim);
        compare_step(&(struct constants){setup.dimensions, setup.hdp * setup.dp,
                                         SPH_DENSITY * pow(setup.dp, setup.dimensions),
                                         setup.sound_speed, setup.alpha},
                     setup.walls, before, after);
        free(before.all);
        free(after.all);
        must(sph_destroy(sim));
    }
    must(rigel_shutdown());
}

TEST(forces_match_all_pairs_in_plain_c) {
    start("");
    compare_with_all_pairs(SPH_PORTABLE, 1);
}

TEST(forces_match_all_pairs_with_avx2) {
    start("");
    compare_with_all_pairs(SPH_AVX2, 3);
}

TEST(forces_match_all_pairs_with_avx512) {
    start("");
    compare_with_all_pairs(SPH_AVX512, 2);
}

GPU_TEST(forces_match_all_pairs) {
    for (int blocks = 1; blocks <= 5; blocks += 4) {
        start_devices(1, "256M", "RIGEL_NCPU=0");
        compare_with_all_pairs(SPH_BEST_ISA, blocks);
    }
}
