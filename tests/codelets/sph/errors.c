/* Refusals, blow-ups and failing readers. */
#include "scenes.h"

#include "sph/cuts.h"
#include "sph/physics.h"

#define refused(change, status, ...)                              \
    do {                                                          \
        sph_setup setup = dam_break(3, SPH_ADAMI);                \
        sph_simulation *sim;                                      \
        change;                                                   \
        must_fail(sph_create(&setup, &sim), status, __VA_ARGS__); \
        assert_null(sim);                                         \
    } while (0)

TEST(impossible_setups_are_refused_with_the_cause) {
    const sph_box outside = {{0, 0, 0}, {0.5, 0.1, 0.1}}, backward = {{0.2, 0, 0}, {0.1, 0.1, 0.1}};
    const sph_box thin = {{0.1, 0, 0}, {0.101, 0.1, 0.1}}, large = {{0, 0, 0}, {0.3, 0.12, 0.25}};
    const sph_point beyond = {0.1, 0.5, 0.1}, buried = {0.15, 0.06, 0.1};
    start("");
    refused(setup.dimensions = 4, RIGEL_EINVAL, "4 dimensions");
    refused(setup.dp = 0, RIGEL_EINVAL, "dp is 0");
    refused(setup.dp = NAN, RIGEL_EINVAL, "dp is");
    refused(setup.dp = 0.1, RIGEL_EINVAL, "the tank is 0.12 m in y");
    refused(setup.hdp = 0.5, RIGEL_EINVAL, "h/dp is 0.5");
    refused(setup.blocks = 5000, RIGEL_EINVAL, "5000 blocks");
    refused(setup.tank.high.z = INFINITY, RIGEL_EINVAL, "the tank", "finite");
    refused(setup.water_count = 0, RIGEL_EINVAL, "no water");
    refused(setup.water = &outside, RIGEL_EINVAL, "water box 1 is not inside the tank", "in x");
    refused(setup.water = &backward, RIGEL_EINVAL, "water box 1", "low corner comes first");
    refused(setup.obstacles = &thin, RIGEL_EINVAL, "obstacle box 1", "too thin");
    refused(setup.obstacles = &large, RIGEL_EINVAL, "inside obstacles");
    refused((setup.gauges = &beyond, setup.gauge_count = 1), RIGEL_EINVAL, "gauge 1", "in y");
    refused((setup.obstacles = &large, setup.probes = &buried, setup.probe_count = 1), RIGEL_EINVAL,
            "probe 1 is inside an obstacle");
    refused(setup.dp = 2e-5, RIGEL_ENOMEM, "GiB of memory", "larger dp");
    refused(setup.dp = 1e-6, RIGEL_ENOMEM, "the limit is 32768");
    must(rigel_shutdown());
}

static void blow_up(sph_setup setup, const char *cause) {
    sph_simulation *sim;
    must(sph_create(&setup, &sim));
    must_fail(run_until(sim, 10, 2000), RIGEL_ETASK, "blew up in step ", ": particle ", cause);
    must_fail(sph_advance(sim, 10, 2000), RIGEL_ESTATE, "has failed");
    must(sph_destroy(sim));
}

DEVICE_TEST(a_blow_up_names_its_step_and_particle) {
    start_devices(1, "64M", "RIGEL_NCPU=0");
    for (int blocks = 1; blocks <= 3; blocks += 2) {
        sph_setup soft = dam_break(2, SPH_DYNAMIC), hasty = soft;
        soft.blocks = hasty.blocks = blocks;
        soft.sound_speed = 1.5;
        hasty.cfl = 3;
        blow_up(soft, "density");
        blow_up(hasty, "density");
    }
    must(rigel_shutdown());
}

static struct sph_clock clock_after(enum sph_limit limit, float value) {
    const struct sph_model model = {
        .cfl = 0.2, .h = 0.01, .sound_speed = 20, .shortest_step = 2e-6, .gravity = 10};
    int64_t limits[SPH_LIMITS] = {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN};
    struct sph_clock clock = {.time = 1, .steps = 6, .step = 0.5};
    limits[limit] = sph_extreme(value, 42);
    assert_true(limits[limit] > sph_extreme(1e-3F, 99)); /* it would win the reduction */
    sph_tick(&model, limits, &clock);
    assert_true(clock.time == 1.5 && clock.steps == 7 &&
                clock.fault_particle == (clock.fault ? 42 : 0));
    return clock;
}

TEST(the_step_adapts_and_the_clock_stops_at_a_fault) {
    assert_between(clock_after(SPH_SPEED_SQUARED, 1).step, 0.9999e-4, 1.0001e-4);
    assert_between(clock_after(SPH_SPEED_SQUARED, 16).step, 0.4999e-4, 0.5001e-4);
    assert_between(clock_after(SPH_APPROACH, 2000).step, 0.4999e-4, 0.5001e-4);
    assert_between(clock_after(SPH_ACCELERATION_SQUARED, 1e12F).step, 1.999e-5, 2.001e-5);
    assert_true(clock_after(SPH_ACCELERATION_SQUARED, NAN).fault == SPH_NOT_A_NUMBER);
    assert_true(clock_after(SPH_EXCESS, -NAN).fault == SPH_NOT_A_NUMBER);
    assert_true(clock_after(SPH_EXCESS, -0.31F).fault == SPH_DENSITY_OUT_OF_RANGE);
    assert_true(clock_after(SPH_SPEED_SQUARED, 1e6F).fault == SPH_STEP_COLLAPSED);
}

static int fail_reading(void *arg, const sph_reading *reading) {
    (void)arg;
    return reading->time > 0 ? rigel_fail("the disk is full") : 0;
}

static int fail_snapshot(void *arg, const sph_snapshot *snapshot) {
    (void)arg;
    (void)snapshot;
    return rigel_fail("the folder is gone");
}

TEST(a_reader_that_fails_stops_the_run) {
    for (int cpus = 0; cpus < 2; cpus++) {
        start_devices(1, "64M", format("RIGEL_NCPU=%d", cpus));
        sph_setup setup = dam_break(2, SPH_DYNAMIC);
        sph_simulation *sim;
        must(sph_create(&setup, &sim));
        rigel_status status = sph_take_snapshot(sim, fail_snapshot, NULL), last = sph_destroy(sim);
        must_fail(status ? status : last, RIGEL_ETASK, "the folder is gone");
        setup.read = fail_reading;
        must(sph_create(&setup, &sim));
        must_fail(run_until(sim, 10, 100), RIGEL_ETASK, "the disk is full");
        must(sph_destroy(sim));
        must(rigel_shutdown());
    }
}

/* Every particle moves to a neighbouring column, chosen to crowd one block as much as it can. */
TEST(a_block_has_room_for_whatever_can_reach_it) {
    uint64_t seed = 5;
    for (int round = 0; round < 200; round++) {
        struct sph_grid grid = {
            .nx = 12, .ny = round % 2 ? 9 : 1, .slices = 4, .reach_y = round % 2 ? SPH_REACH : 0};
        int32_t rows[2 * 12 * 9], before[2][12 * 9 + 1];
        struct sph_census census = {&grid, grid.nx * grid.ny, before[0], before[1]};
        for (size_t i = 0; i < COUNT(rows); i++)
            rows[i] = (int32_t)random_below(&seed, random_below(&seed, 3) ? 3 : 200);
        sph_census_update(&census, rows);
        struct sph_range cuts[12];
        int count = 1 + (int)random_below(&seed, COUNT(cuts));
        sph_cut(&census, cuts, count);
        for (int block = 0; block < count; block++) {
            assert_true(cuts[block].first == (block ? cuts[block - 1].end : 0) &&
                        cuts[block].end > cuts[block].first);
            struct sph_range inner = sph_narrow(&grid, cuts[block], SPH_REACH);
            struct sph_room worst = {0}, room = sph_room_for(&census, cuts[block]);
            for (int32_t column = 0; column < census.columns; column++) {
                bool enters = false, borders = false;
                for (int move = 0; move < 9; move++) {
                    int32_t to =
                        column + (move / 3 - 1) * grid.ny + (grid.reach_y ? move % 3 - 1 : 0);
                    enters = enters || sph_in_range(cuts[block], to);
                    borders =
                        borders || (sph_in_range(cuts[block], to) && !sph_in_range(inner, to));
                }
                const int32_t *own = &rows[2 * (size_t)column];
                worst.particles += enters * own[0] + sph_in_range(cuts[block], column) * own[1];
                worst.border +=
                    borders * own[0] +
                    (sph_in_range(cuts[block], column) && !sph_in_range(inner, column)) * own[1];
            }
            assert_true(worst.particles <= room.particles && worst.border <= room.border);
        }
        assert_int_equal(cuts[count - 1].end, census.columns);
    }
}

/* One step takes a drop past the tread of a stair and its riser, which are two obstacles. */
TEST(nothing_slips_between_obstacles_that_touch) {
    const struct sph_model model = {.inside = {9, 9, 9}};
    const struct sph_solid tread = {{0, -1, 0}, {1, 1, 1}}, riser = {{1, -1, 0}, {2, 1, 2}};
    const struct sph_solid orders[2][2] = {{tread, riser}, {riser, tread}};
    for (int i = 0; i < 2; i++) {
        struct sph_place from = {0.99, 0, 1.01}, place = {1.01, 0.5, 0.99};
        struct sph_motion motion = {.now = {1, 1, -1, 0}};
        assert_true(
            sph_confine(&model, &(struct sph_stage){NULL, orders[i], 2}, from, &place, &motion));
        assert_true(place.x == from.x && place.y == 0.5 && place.z == from.z);
        assert_true(motion.now.vx == 0 && motion.now.vy == 1 && motion.now.vz == 0);
    }
}
