/* No dp may change the geometry in silence. */
#include "../../../tools/sph/lengths.h"
#include "program.h"

#define DAM "--tank 0,0:2,1 --water 0,0:0.5,0.5 "
#define BASIN "--tank 0,0,0:2,1,1 --water 0,0,0:0.5,1,0.5 "

TEST(a_dp_that_changes_a_length_is_refused_with_one_that_would_do) {
    static const char *const cases[][2] = {
        {DAM "--obstacle 0.5,0.008:0.6,1",
         "the gap from z = 0 (the tank) to z = 0.008 (obstacle 1) would vanish; --dp 0.002 would"},
        {DAM "--obstacle 0.5,0.03:0.6,1", "would become 0.04 m, and not 0.03"},
        {DAM "--obstacle 0.5,0.049:0.6,1", "would become 0.04 m, and not 0.049"},
        {DAM "--obstacle 0.5,0.04:0.6,1", "would be 2 particles across, and needs 4"},
        {DAM "--obstacle 0.5,0.08:0.7,1 --hdp 3", "needs 6"},
        {DAM "--obstacle 0.5,0.08:0.6,1 --walls dynamic", "needs 9 between dynamic walls"},
        {DAM "--obstacle 0.5,0:0.52,1", "needs 4 to hold back pressure"},
        {DAM "--obstacle 1,0.3:1.5,0.34", "the wall from z = 0.3 (obstacle 1) to z = 0.34"},
        {DAM "--obstacle 1,0:1.995,0.3", "the gap from x = 1.995 (obstacle 1) to x = 2 (the tank)"},
        {DAM "--obstacle 1,0:1.2,0.3 --obstacle 1,0.305:1.2,1", "to z = 0.305 (obstacle 2)"},
        {DAM "--obstacle 1,0:1.2,0.03", "the solid from z = 0 (the tank) to z = 0.03"},
        {DAM "--obstacle 1,0:1.4,0.3 --obstacle 1.1,0.3:1.3,0.305", "the box from z = 0.3"},
        /* From corner to corner: a gap that no line along an axis crosses, and a neck. */
        {DAM "--obstacle 1,0:1.2,0.2 --obstacle 1.205,0.205:1.4,1",
         "the gap from x = 1.2 z = 0.2 (obstacle 1) to x = 1.205 z = 0.205 (obstacle 2)"},
        {DAM "--obstacle 1.2,0:1.4,0.2 --obstacle 1,0.18:1.22,1", "1.4 particles across"},
        {DAM "--water 0.5,0:2,0.03", "the water from z = 0 (the tank) to z = 0.03 (water box 2)"},
        {DAM "--water 1,0.005:1.2,0.2", "the fall from z = 0"},
        {DAM "--obstacle 0.5,0:0.7,0.495", "the water from z = 0.495 (obstacle 1) to z = 0.5"},
        {"--tank 0,0:2,0.07 --water 0,0:0.5,0.04", "the height from z = 0"},
        {"--tank 0,0,0:1,0.05,1 --water 0,0,0:0.5,0.05,0.5", "the gap from y = 0 (the tank)"},
        {BASIN "--obstacle 1,0.005,0:1.2,1,1", "the gap from y = 0 (the tank) to y = 0.005"},
        {BASIN "--obstacle 1,0,0:1.2,0.5,1 --obstacle 1.205,0.505,0:1.4,1,1", "y = 0.505"},
        /* A third obstacle plugs that gap, but only up to half of its height. */
        {BASIN "--obstacle 1,0,0:1.2,0.5,1 --obstacle 1.205,0.505,0:1.4,1,1 "
               "--obstacle 1.1,0.4,0:1.3,0.6,0.5",
         "y = 0.505"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        if (parse(format("%s --dp 0.02", cases[i][0])))
            fail_msg("%s was accepted", cases[i][0]);
        const char *message = format("%s", rigel_error_message());
        must_contain(message, cases[i][1]);
        assert_true(parse(format("%s --dp %g", cases[i][0], number_after(message, "--dp "))));
    }
}

TEST(boxes_that_touch_or_overlap_count_as_one) {
    static const char *const cases[] = {
        DAM "--obstacle 1,0:1.04,1 --obstacle 1.04,0:1.08,1",
        DAM "--obstacle 1,0:1.15,1 --obstacle 1.15000000000001,0:1.3,1",
        DAM "--obstacle 1,0:1.2,0.3 --obstacle 1.205,0:1.4,0.3 --obstacle 1.1,0:1.3,0.4",
        DAM "--obstacle 0.5,0:0.7,0.495 --obstacle 0.5,0.495:0.7,1",
        DAM "--obstacle 1,0:1.2,0.3 --obstacle 1.2,0:1.4,0.301",
        DAM "--obstacle 1,0:2,0.02 --obstacle 1.02,0.02:2,0.04 --obstacle 1.04,0.04:2,0.06",
        DAM "--obstacle 0.499,0:0.7,1",
        DAM "--obstacle 0.501,0:0.7,0.995",
        BASIN "--obstacle 1,0,0:1.2,0.5,1 --obstacle 1.205,0.505,0:1.4,1,1 "
              "--obstacle 1.1,0.4,0:1.3,0.6,0.5 --obstacle 1.1,0.4,0.5:1.3,0.6,1",
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        if (!parse(format("%s --dp 0.02", cases[i])))
            fail_msg("%s: %s", cases[i], rigel_error_message());
}

static double default_dp(const char *geometry) {
    if (!parse(geometry))
        fail_msg("%s: %s", geometry, rigel_error_message());
    return options.setup.dp;
}

TEST(the_default_dp_resolves_every_gap_and_wall_or_is_refused) {
    assert_true(default_dp(DAM) == 0.01 && !*options.snapping.text);
    assert_true(default_dp(DAM "--obstacle 0.5,0.004:0.6,1") == 0.001);
    assert_true(default_dp(DAM "--obstacle 0.5,0:0.52,1") == 0.005);
    assert_true(default_dp(DAM "--obstacle 0.5,0.049:0.6,1") == 0.01);
    must_contain(options.snapping.text, "z = 0.049 (obstacle 1) changes most, by +2.0%");
    assert_true(default_dp("--case spheric2") == 0.02);
    assert_true(default_dp("--case spheric2 --walls dynamic --hdp 3") < 0.02);

    assert_false(parse(DAM "--obstacle 0.5,0.001:0.6,1"));
    must_contain(rigel_error_message(), "z = 0.001", "4100000 particles", "--dp 0.00025");
    assert_true(parse(DAM "--obstacle 0.5,0.001:0.6,1 --dp 0.00025"));
    assert_false(parse(DAM "--obstacle 0.5,1e-5:0.6,1"));
    must_contain(rigel_error_message(), "z = 1e-05", "too small for any dp");
    assert_false(parse(DAM "--obstacle 1,0:1.2,0.2 --obstacle 1.2,0.2:1.4,0.4"));
    must_contain(rigel_error_message(), "obstacles 1 and 2 meet only at a corner");
}

TEST(the_documented_runs_are_accepted) {
    assert_true(parse("--case spheric2 --dp 0.04"));
    assert_true(parse("--case spheric2 --dp 0.01 --hdp 1.5"));
    assert_true(parse("--case spheric2 --dp 0.025 --walls dynamic"));
    assert_true(default_dp("--tank 0,0:4,2 --water 0,0:1,1 --obstacle 2,0:2.2,0.3") == 0.02);
    assert_true(parse("--tank 0,0:3,1.4 --water 0,0:0.9,0.8 --obstacle 1.9,0:2.06,0.18 --dp 0.02"));
}

/* ---- Against a count of cubes ---------------------------------------------------------------- */

enum {
    SIDE = 12
};

static bool is_solid(const sph_setup *setup, const int cube[3]) {
    bool is_in_any = false;
    for (const sph_box *box = setup->obstacles; box < setup->obstacles + setup->obstacle_count;
         box++) {
        bool is_in = true;
        for (int axis = 0; axis < 3; axis++)
            is_in = is_in && cube[axis] >= sph_coordinate(box->low, axis) &&
                    cube[axis] < sph_coordinate(box->high, axis);
        is_in_any = is_in_any || is_in;
    }
    return is_in_any;
}

/* Marks each gap and wall along an axis, by its kind and its ends. */
static void count_cubes(const sph_setup *setup, int axis, bool found[2][SIDE + 1][SIDE + 1]) {
    for (int line = 0; line < SIDE * SIDE; line++) {
        int cube[3];
        cube[(axis + 1) % 3] = line / SIDE;
        cube[(axis + 2) % 3] = line % SIDE;
        bool was_solid = true;
        for (int at = 0, since = 0; at <= SIDE; at++) {
            cube[axis] = at;
            bool solid = at == SIDE ? axis != 2 : is_solid(setup, cube);
            if (solid == was_solid)
                continue;
            if (solid || since > 0)
                found[solid ? GAP : WALL][since][at] = true;
            was_solid = solid;
            since = at;
        }
    }
}

static sph_box random_box(uint64_t *seed) {
    double low[3], high[3];
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = (double)random_below(seed, SIDE);
        high[axis] = low[axis] + 1 + (double)random_below(seed, SIDE - (unsigned)low[axis]);
    }
    return (sph_box){{low[0], low[1], low[2]}, {high[0], high[1], high[2]}};
}

TEST(every_gap_and_wall_among_random_boxes_is_found) {
    uint64_t seed = 16;
    for (int round = 0; round < 40; round++) {
        sph_box water = random_box(&seed), obstacles[40];
        sph_setup setup = {.dimensions = 3,
                           .tank = {{0, 0, 0}, {SIDE, SIDE, SIDE}},
                           .water = &water,
                           .water_count = 1,
                           .obstacles = obstacles};
        while (setup.obstacle_count <= (size_t)round)
            obstacles[setup.obstacle_count++] = random_box(&seed);
        struct lengths lengths;
        assert_true(find_lengths(&setup, &lengths));
        for (int axis = 0; axis < 3; axis++) {
            bool counted[2][SIDE + 1][SIDE + 1] = {0};
            count_cubes(&setup, axis, counted);
            for (const struct length *at = lengths.all; at < lengths.all + lengths.count; at++)
                if (at->kind <= WALL && at->to.at[axis] - at->from.at[axis] == at->metres)
                    counted[at->kind][(int)at->from.at[axis]][(int)at->to.at[axis]] = false;
            assert_null(memchr(counted, true, sizeof counted));
        }
        free(lengths.all);
    }
}
