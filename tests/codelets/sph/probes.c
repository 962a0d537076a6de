/* Probes read what a sensor of finite size and bandwidth reads. */
#include "scenes.h"

#include "sph/physics.h"
#include "sph/sensor.h"

/* Of the first probe. */
struct record {
    double time, last, peak, raw_peak, impulse;
};

static int keep_record(void *arg, const sph_reading *reading) {
    struct record *record = arg;
    record->impulse += (reading->time - record->time) * reading->raw_pressures[0];
    record->time = reading->time;
    record->last = reading->pressures[0];
    record->peak = fmax(record->peak, reading->pressures[0]);
    record->raw_peak = fmax(record->raw_peak, reading->raw_pressures[0]);
    return 0;
}

/* In 2-D, unless the setup says otherwise. `end` may be NULL. */
static struct record record_of(sph_setup setup, sph_box water, sph_point probe, double time,
                               struct picture *end) {
    struct record record = {0};
    setup.dimensions = setup.dimensions ? setup.dimensions : 2;
    setup.water = &water;
    setup.probes = &probe;
    setup.water_count = setup.probe_count = 1;
    setup.blocks = 1;
    setup.read = keep_record;
    setup.read_arg = &record;
    sph_simulation *sim;
    must(sph_create(&setup, &sim));
    must(run_until(sim, time, UINT64_MAX));
    if (end)
        *end = picture_of(sim);
    must(sph_destroy(sim));
    return record;
}

#define AT_ONCE 1e-9 /* s: a run this long gives only the reading at the start */

TEST(the_filter_has_its_bandwidth_and_keeps_the_impulse_on_uneven_steps) {
    struct sph_sensor wave = {0}, pulse = {0};
    uint64_t seed = 3;
    double highest = 0, in = 0, out = 0, load = 0, reading = 0;
    assert_true(sph_sensor_respond(&wave, 20, 0, 1000) == 1000);
    for (double time = 0; time < 1;) {
        double step = 1e-5 * (double)(1 + random_below(&seed, 50));
        time += step;
        double swing = sph_sensor_respond(&wave, 20, time, 1000 + 100 * sin(40 * M_PI * time));
        highest = time > 0.5 ? fmax(highest, swing - 1000) : 0;
        in += step * load / 2;
        out += step * reading / 2;
        load = sph_is_between(time, 0.1, 0.102) ? 1e5 : 0;
        reading = sph_sensor_respond(&pulse, 20, time, load);
        in += step * load / 2;
        out += step * reading / 2;
    }
    assert_between(highest / 100, 0.70, 0.715);
    assert_between(out / in, 0.999, 1.001);
    assert_true(reading == 0);
}

static void need_long_runs(void) {
    if (SANITIZED)
        skip_test("too slow with a sanitizer");
    start("RIGEL_NCPU=1");
}

TEST(an_impact_peak_changes_little_with_dp) {
    need_long_runs();
    struct record records[3];
    for (int i = 0; i < 3; i++)
        records[i] = record_of(
            (sph_setup){.tank = {{0, 0, 0}, {0.5, 0, 0.3}}, .dp = 0.2 / (int[]){10, 20, 30}[i]},
            (sph_box){{0, 0, 0}, {0.2, 0, 0.2}}, (sph_point){0.5, 0, 0.01}, 0.25, NULL);
    assert_between(records[0].peak / records[2].peak, 0.8, 1.25);
    assert_between(records[1].peak / records[2].peak, 0.8, 1.25);
    assert_between(records[2].raw_peak / records[2].peak, 1.5, 20);
    must(rigel_shutdown());
}

/* A block falls on the floor and spreads. One sensor covers all that it wets. */
TEST(a_probe_reads_the_momentum_that_the_water_loses) {
    need_long_runs();
    const sph_setup setup = {
        .tank = {{-0.06, 0, 0}, {0.06, 0, 0.3}}, .dp = 0.01, .probe_size = 0.12};
    struct picture end;
    struct record record = record_of(setup, (sph_box){{-0.03, 0, 0.1}, {0.03, 0, 0.16}},
                                     (sph_point){0, 0, 0}, 0.17, &end);
    double lost = 0;
    for (size_t i = 0; i < end.fluid_count; i++)
        lost += SPH_DENSITY * 0.01 * 0.01 * (SPH_GRAVITY * end.time + end.all[i].velocity[2]);
    assert_between(record.impulse * setup.probe_size / lost, 0.9, 1.1);
    free(end.all);
    must(rigel_shutdown());
}

/* A sensor on the side of the tank, with its middle at the surface. */
TEST(a_probe_reads_the_mean_over_its_face) {
    start("");
    const sph_box water = {{0, 0, 0}, {0.06, 0.2, 0.1}};
    sph_setup setup = {.tank = {{0, 0, 0}, {0.06, 0.2, 0.2}}, .dp = 0.01, .probe_size = 0.16};
    double rim = SPH_DENSITY * SPH_GRAVITY * 0.08;
    struct record strip = record_of(setup, water, (sph_point){0, 0.1, 0.1}, AT_ONCE, NULL);
    assert_between(strip.last / (rim / 4), 0.95, 1.05);
    setup.dimensions = 3;
    struct record disc = record_of(setup, water, (sph_point){0, 0.1, 0.1}, AT_ONCE, NULL);
    assert_between(disc.last / (rim * 2 / (3 * M_PI)), 0.95, 1.05);
    must(rigel_shutdown());
}

/* The wall's faces are snapped by almost half a spacing, one way and then the other. */
TEST(a_probe_on_a_face_moves_with_it_and_reads_only_its_own_side) {
    start("");
    for (int way = -1; way <= 1; way += 2) {
        const sph_box wall = {{0.2 + way * 0.009, 0, 0}, {0.28 + way * 0.009, 0, 0.3}},
                      water = {{0, 0, 0}, {wall.low.x, 0, 0.2}};
        const sph_setup setup = {.tank = {{0, 0, 0}, {0.4, 0, 0.3}},
                                 .obstacles = &wall,
                                 .obstacle_count = 1,
                                 .dp = 0.02,
                                 .probe_size = 0.2};
        sph_point wet = {wall.low.x, 0, 0.05}, dry = {wall.high.x, 0, 0.05};
        assert_between(record_of(setup, water, wet, AT_ONCE, NULL).last, 1450, 1490);
        assert_true(record_of(setup, water, dry, AT_ONCE, NULL).last == 0);
    }
    must(rigel_shutdown());
}

/* Once the water has struck a dynamic wall, it stays about h away from it. */
TEST(a_probe_on_a_dynamic_wall_reads_across_the_gap) {
    need_long_runs();
    double impulses[2];
    for (sph_walls walls = SPH_ADAMI; walls <= SPH_DYNAMIC; walls++)
        impulses[walls] =
            record_of(
                (sph_setup){
                    .tank = {{0, 0, 0}, {0.3, 0, 0.4}}, .dp = 0.0125, .hdp = 2, .walls = walls},
                (sph_box){{0, 0, 0}, {0.2, 0, 0.2}}, (sph_point){0.3, 0, 0.03}, 0.4, NULL)
                .impulse;
    assert_between(impulses[SPH_DYNAMIC] / impulses[SPH_ADAMI], 0.8, 1.2);
    must(rigel_shutdown());
}
