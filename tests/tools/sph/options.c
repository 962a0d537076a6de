#include "program.h"

TEST(options_take_both_spellings_in_any_order) {
    assert_true(parse("--probe -1,-2,0.5 --frames=3 --water=-3,-3,0:-1,-1,1 --gauge=-2,-1.5 "
                      "--tank -3,-3,0:3,3,2 --water 1,1,0:2,2,0.5 --obstacle 0,0,0:1,1,1 --dp 1e-1 "
                      "--hdp=1.25 --walls dynamic --alpha .1 --cfl 0.3 --sound-speed 40 --time 2 "
                      "--steps 1e3 --blocks 4 --isa portable --overwrite --out a=b "
                      "--probe-size 0.01 --probe-bandwidth=500"));
    const sph_setup *setup = &options.setup;
    assert_int_equal(setup->dimensions, 3);
    assert_true(setup->water_count == 2 && setup->water[0].low.y == -3);
    assert_true(setup->obstacle_count == 1 && setup->obstacles[0].high.z == 1);
    assert_true(setup->gauges[0].x == -2 && setup->gauges[0].y == -1.5);
    assert_true(setup->probes[0].y == -2 && setup->probes[0].z == 0.5);
    assert_true(setup->dp == 0.1 && setup->hdp == 1.25 && setup->walls == SPH_DYNAMIC);
    assert_true(setup->alpha == 0.1 && setup->cfl == 0.3 && setup->sound_speed == 40);
    assert_true(setup->blocks == 4 && setup->isa == SPH_PORTABLE);
    assert_true(options.time == 2 && options.steps == 1000 && options.frames == 3);
    assert_true(setup->probe_size == 0.01 && setup->probe_bandwidth == 500 && options.overwrite);
    assert_string_equal(options.out, "a=b");
}

TEST(names_are_taken_in_any_case) {
    assert_true(parse("--case SPHERIC2 --walls Dynamic --isa AVX2"));
    assert_string_equal(options.flow_case->name, "spheric2");
    assert_true(options.setup.walls == SPH_DYNAMIC && options.setup.isa == SPH_AVX2);
    assert_true(parse("--walls Adami --isa Best") && options.setup.walls == SPH_ADAMI);
}

TEST(everything_has_a_default) {
    assert_true(parse(""));
    assert_string_equal(options.flow_case->name, "column");
    assert_true(options.time == options.flow_case->time && options.frames == 0);

    assert_true(parse("--tank 0,0:4,2 --water 0,0:1,1 --probe 2,0.25 --out x"));
    assert_true(options.setup.dimensions == 2 && options.setup.probes[0].z == 0.25);
    assert_near(options.setup.dp, 0.02, 1e-12);
    assert_near(options.time, 2.6, 1e-12);
    assert_true(options.frames > 1);

    assert_true(parse("--tank 0,0:4,2 --water 0,0:1,1 --obstacle 2,0:2.03,1 --steps 5 --alpha 0"));
    assert_near(options.setup.dp, 0.0075, 1e-12);
    assert_true(isinf(options.time));
    assert_true(options.setup.alpha > 0 && options.setup.alpha < 1e-10);
}

TEST(a_users_instruments_follow_the_cases_own) {
    assert_true(parse("--gauge 3,0.1 --probe 1,0.2,0.3 --case spheric2"));
    const sph_setup *setup = &options.setup;
    assert_true(setup->gauge_count == 5 && setup->gauges[3].x == 2.638 && setup->gauges[4].x == 3);
    assert_true(setup->probe_count == 9 && setup->probes[0].z == 0.021 && setup->probes[8].x == 1);
}

TEST(a_bad_argument_is_named_with_its_cause) {
    static const char *const refusals[][3] = {
        {"--colour red", "--colour", "no such option"},
        {"--d 1", "--d", "no such option"},
        {"still", "\"still\"", "no option"},
        {"--dp", "--dp", "needs a value"},
        {"--out --dp 1", "--out", "needs a value"},
        {"--out=", "--out", "needs a value"},
        {"--dp 1 --dp 1", "--dp", "twice"},
        {"--dp 0", "--dp 0", "from 1e-06 to"},
        {"--time 0", "--time 0", "above 0"},
        {"--dp 0,02", "--dp 0,02", "decimal mark"},
        {"--dp 2cm", "--dp 2cm", "not a finite number"},
        {"--dp 0x1", "--dp 0x1", "not a finite number"},
        {"--time nan", "--time nan", "not a finite number"},
        {"--time 1e999", "--time 1e999", "not a finite number"},
        {"--cfl -1", "--cfl -1", "from 0.001 to 100"},
        {"--sound-speed inf", "--sound-speed inf", "not a finite number"},
        {"--alpha -0.1", "--alpha -0.1", "from 0 to 10"},
        {"--hdp 3.1", "--hdp 3.1", "from 1 to 3"},
        {"--steps 1.5", "--steps 1.5", "whole number"},
        {"--steps -1", "--steps -1", "whole number"},
        {"--blocks 1025", "--blocks 1025", "1 to 1024"},
        {"--out x --frames 10001", "--frames 10001", "0 to 10000"},
        {"--frames 2", "--frames 2", "needs --out"},
        {"--overwrite", "--overwrite", "needs --out"},
        {"--out x --overwrite=no", "--overwrite", "takes no value"},
        {"--out x --overwrite no", "\"no\"", "no option"},
        {"--probe-size 0.1", "--probe-size 0.1", "needs a --probe"},
        {"--case still --probe-bandwidth 0", "--probe-bandwidth 0", "from 1e-09"},
        {"--walls soft", "--walls soft", "adami or dynamic"},
        {"--isa neon", "--isa neon", "portable"},
        {"--case dam\033", "--case dam?", "column, spheric2 and still"},
        {"--case still --water 0,0:1,1", "--water", "conflicts with --case"},
        {"--water 0,0:1,1", "--water", "needs a --tank"},
        {"--tank 0,0:1,1", "--tank", "--water"},
        {"--tank 0,0,1,1 --water 0,0:1,1", "--tank 0,0,1,1", "x0,z0:x1,z1"},
        {"--tank 0,0:1,1,1 --water 0,0:1,1", "--tank 0,0:1,1,1", "x0,z0:x1,z1"},
        {"--tank 0,0,0,0:1,1,1,1 --water 0,0:1,1", "--tank", "x0,z0:x1,z1"},
        {"--tank 0,:1,1 --water 0,0:1,1", "--tank 0,:1,1", "missing"},
        {"--tank 0,0:1,inf --water 0,0:1,1", "--tank", "\"inf\" is not a finite number"},
        {"--tank 0,1:1,1 --water 0,0:1,1", "--tank", "z0 is not below z1"},
        {PUDDLE "--obstacle 0,0,0:1,1,1", "--obstacle 0,0,0:1,1,1: this is 3-D", "0.3 is 2-D"},
        {PUDDLE "--water 2,0:4,0.1", "--water 2,0:4,0.1", "outside the tank"},
        {PUDDLE "--obstacle 5,0:6,0.1", "--obstacle 5,0:6,0.1", "outside the tank"},
        {PUDDLE "--gauge 0,0", "--gauge 0,0", "must be x, since --tank"},
        {PUDDLE "--probe 0,-1", "--probe 0,-1", "outside the tank"},
        {"--case spheric2 --probe 1,1", "--probe 1,1", "x,y,z, since --case spheric2 is 3-D"},
        {PUDDLE "--compare .", "--compare", "built-in"},
    };
    for (size_t i = 0; i < COUNT(refusals); i++) {
        if (parse(refusals[i][0]))
            fail_msg("%s was accepted", refusals[i][0]);
        must_contain(rigel_error_message(), refusals[i][1], refusals[i][2]);
    }
}

TEST(instruments_are_refused_past_their_limit) {
    char line[8192], *end = line;
    for (int i = 0; i < SPH_MOST_INSTRUMENTS; i++)
        end = stpcpy(end, "--gauge=1 ");
    assert_true(parse(line));
    stpcpy(end, "--gauge=2");
    assert_false(parse(line));
    must_contain(rigel_error_message(), "--gauge 2", "at most 256");
}

TEST(a_refused_run_exits_with_2_and_creates_nothing) {
    enter_scratch();
    assert_string_equal(rigel_sph(2, "--out a --dp -1"),
                        "rigel-sph: --dp -1: must be from 1e-06 to 10000; see rigel-sph --help\n");
    must_contain(rigel_sph(2, "--out a --case spheric2 --dp 1e-4"), "rigel-sph: ", "memory");
    must_contain(rigel_sph(2, "--out a --case still --dp 5"), "rigel-sph: ", "would vanish");
    must_contain(rigel_sph(2, "--out a --compare none"), "none/martin_moyce_front.csv", "No such");
    setenv("RIGEL_NCPU", "many", 1);
    must_contain(rigel_sph(2, "--out a"), "RIGEL_NCPU");
    assert_string_equal(listing("."), "");
}

TEST(help_and_version_answer_at_once) {
    must_contain(rigel_sph(0, "--dp 0.1 --help"), "Usage: rigel-sph", "--compare DIR",
                 "Exit status");
    must_contain(rigel_sph(0, "--version"), format("rigel-sph %s\n", rigel_version()));
    must_contain(rigel_sph(1, "--version >/dev/full"), "cannot write");
}
