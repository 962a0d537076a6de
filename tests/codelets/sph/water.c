/* What water must do. */
#include "scenes.h"

struct log {
    size_t count;
    double time, levels[2], pressures[3];
    double longest_gap;
};

static int keep_last(void *arg, const sph_reading *reading) {
    struct log *log = arg;
    assert_true(log->count++ == 0 ? reading->time == 0 : reading->time > log->time);
    log->longest_gap = fmax(log->longest_gap, reading->time - log->time);
    log->time = reading->time;
    memcpy(log->levels, reading->levels, sizeof log->levels);
    memcpy(log->pressures, reading->pressures, sizeof log->pressures);
    return 0;
}

/* Water 0.3 m deep, on a floor at z = 1. */
static void stay_still(int dimensions, sph_walls walls) {
    const sph_box water = {{-0.1, 0, 1}, {0.1, 0.12, 1.3}};
    const sph_point gauges[] = {{0, 0.06, 0}, {-0.1, 0, 0}},
                    probes[] = {{0, 0.06, 1}, {0.1, 0.06, 1.1}, {0, 0.06, 1.39}};
    struct log log = {0};
    sph_setup setup = {.dimensions = dimensions,
                       .tank = {water.low, {0.1, 0.12, 1.4}},
                       .water = &water,
                       .water_count = 1,
                       .dp = 0.02,
                       .walls = walls,
                       .gauges = gauges,
                       .gauge_count = 2,
                       .probes = probes,
                       .probe_count = 3,
                       .read = keep_last,
                       .read_arg = &log};
    sph_simulation *sim;
    must(sph_create(&setup, &sim));
    struct picture first = picture_of(sim);
    must(run_until(sim, SANITIZED ? 0.005 * dimensions : dimensions == 2 ? 2 : 0.5, UINT64_MAX));
    struct picture last = picture_of(sim);
    must(sph_destroy(sim));

    double bottom = SPH_DENSITY * SPH_GRAVITY * 0.3;
    assert_between(farthest_apart(first, last), 0, setup.dp / 2);
    for (const sph_particle *particle = last.all; particle < last.all + last.fluid_count;
         particle++) {
        double hydrostatic = SPH_DENSITY * SPH_GRAVITY * (1.3 - particle->position.z);
        assert_between(speed_of(particle), 0, 0.02 * sqrt(SPH_GRAVITY * 0.3));
        assert_between((particle->pressure - hydrostatic) / bottom, -0.05, 0.05);
    }
    assert_between(log.levels[0], 1.295, 1.305);
    assert_between(log.levels[1], 1.295, 1.305);
    assert_between(log.pressures[0] / bottom, 0.95, 1.05);
    assert_between(log.pressures[1] / (bottom * 2 / 3), 0.95, 1.05);
    assert_true(log.pressures[2] == 0);
    assert_between(log.longest_gap, 1e-4, 1e-3);
    free(first.all);
    free(last.all);
}

TEST(still_water_stays_still_and_hydrostatic) {
    start("");
    stay_still(2, SPH_ADAMI);
    stay_still(3, SPH_ADAMI);
    must(rigel_shutdown());
}

TEST(still_water_stays_still_between_dynamic_walls) {
    start("");
    stay_still(2, SPH_DYNAMIC);
    stay_still(3, SPH_DYNAMIC);
    must(rigel_shutdown());
}

GPU_TEST(still_water_stays_still) {
    start_devices(1, "256M", "RIGEL_NCPU=0");
    stay_still(2, SPH_ADAMI);
    stay_still(3, SPH_ADAMI);
    must(rigel_shutdown());
}

static double energy_of(struct picture picture) {
    double energy = 0;
    for (const sph_particle *particle = picture.all; particle < picture.all + picture.fluid_count;
         particle++)
        energy += SPH_GRAVITY * particle->position.z + pow(speed_of(particle), 2) / 2;
    return energy;
}

TEST(a_dam_break_keeps_its_mass_and_volume_and_gains_no_energy) {
    start("");
    for (sph_walls walls = SPH_ADAMI; walls <= SPH_DYNAMIC; walls++) {
        sph_setup setup = dam_break(2, walls);
        setup.tank.high.z = 0.8;
        setup.dp = SANITIZED ? 0.04 : setup.dp;
        setup.blocks = 3;
        sph_simulation *sim;
        must(sph_create(&setup, &sim));
        struct picture first = picture_of(sim);
        must(run_until(sim, 0.5, UINT64_MAX));
        struct picture last = picture_of(sim);
        assert_between(last.time, 0.5, 0.5 + 2 * sph_state_of(sim)->step_size);
        assert_int_equal(sph_state_of(sim)->particle_steps,
                         sph_state_of(sim)->steps * first.fluid_count);
        must(sph_destroy(sim));

        assert_int_equal(last.fluid_count, first.fluid_count);
        assert_between(farthest_apart(first, last), 0.15, 1); /* which also compares the ids */
        double volume = 0;
        for (const sph_particle *particle = last.all; particle < last.all + last.fluid_count;
             particle++) {
            volume += SPH_DENSITY / particle->density / (double)last.fluid_count;
            assert_between(particle->position.x, 0, 0.4);
            assert_between(particle->position.z,
                           fabs(particle->position.x - 0.27) < 0.01 ? 0.037 : 0, 0.8);
        }
        assert_between(volume, 0.99, 1.01);
        assert_between(energy_of(last) / energy_of(first), 0.5, 1);
        free(first.all);
        free(last.all);
    }
    must(rigel_shutdown());
}

/* The wave runs up the far wall and over its rim. */
static void spill(void) {
    const sph_box water = {{0, 0, 0}, {0.6, 0, 0.2}};
    sph_setup setup = {.dimensions = 2,
                       .tank = {{0, 0, 0}, {1, 0, 0.2}},
                       .water = &water,
                       .water_count = 1,
                       .dp = 0.0125,
                       .hdp = 1.3,
                       .sound_speed = 12,
                       .blocks = 3};

    sph_simulation *sim;
    must(sph_create(&setup, &sim));
    const sph_state *state = sph_state_of(sim);
    while (state->time < 2 && state->escaped < 3)
        must(sph_advance(sim, 2, UINT64_MAX));
    struct picture picture = picture_of(sim);
    assert_true(state->escaped >= 3);
    assert_int_equal(picture.fluid_count, state->fluid);
    assert_int_equal(state->fluid + state->escaped, 48 * 16);
    free(picture.all);
    must(sph_destroy(sim));
    must(rigel_shutdown());
}

TEST(water_that_leaves_the_tank_is_counted) {
#ifdef __SANITIZE_THREAD__
    skip_test("too slow with TSan, under which the tool's test makes a smaller spill");
#endif
    start("");
    spill();
}

GPU_TEST(water_that_leaves_the_tank_is_counted_there_too) {
    start_devices(1, "64M", "RIGEL_NCPU=0");
    spill();
}
