/* Made-up flows against made-up measurements, so that every figure is known beforehand. */
#include "../../../tools/sph/cases.h"
#include "../../../tools/sph/outline.h"
#include "../../../tools/sph/score.h"
#include "program.h"

#include <fcntl.h>
#include <unistd.h>

static struct comparison comparison;
static struct curve levels[4], pressures[8];

/* From pairs of a time and a value. */
#define SET_CURVE(curve, ...) \
    set_curve(curve, (double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__})))

static void set_curve(struct curve *curve, const double *numbers, size_t count) {
    curve_free(curve);
    for (size_t i = 0; i < count; i += 2)
        assert_true(curve_add(curve, numbers[i], numbers[i + 1]));
}

static bool prepare(const char *name) {
    comparison_free(&comparison);
    comparison = (struct comparison){
        .setup = &find_case(name)->setup, .levels = levels, .pressures = pressures};
    return find_case(name)->scoring->prepare(&comparison, ".");
}

static const char *report(const char *name, double time) {
    sph_state state = {.setup = *comparison.setup, .time = time};
    struct folder folder;
    assert_true(folder_open(&folder, ".", &(struct folder_plan){.plots = name, .overwrite = true}));
    comparison.state = &state;
    comparison.folder = &folder;
    memset(comparison.verdicts, 0, sizeof comparison.verdicts);
    fflush(stdout);
    int saved = dup(STDOUT_FILENO), file = creat("report", 0600);
    dup2(file, STDOUT_FILENO);
    bool ok = comparison_finish(&comparison, find_case(name)->scoring);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(file);
    assert_true(ok);
    folder_close(&folder);
    comparison.state = NULL;
    comparison.folder = NULL;
    return read_file("report", NULL);
}

static void write_column_measurements(void) {
    write_file("martin_moyce_front.csv", "T,Z\n1.2,2\n2.2,3\n");
    write_file("koshizuka_oka_front.csv", "T,Z\n0,1\n3.5,3.8\n");
    write_file("martin_moyce_height.csv", "tau,Hrel\n1,0.7\n2,0.55\n");
}

/* The pressures' rows crowd around the impact, as real ones do. */
static void write_spheric2_measurements(void) {
    write_file("spheric2_height.csv", "t_s,h_x0496_m,h_x0992_m,h_x1488_m,h_x2638_m\n"
                                      "0,0,0.2,0,0.5\n6,0,0.2,0,0.5\n");
    write_file("spheric2_pressure.csv",
               "t_s,P1_Pa,P2_Pa,P3_Pa,P4_Pa,P5_Pa,P6_Pa,P7_Pa,P8_Pa\n"
               "0,0,0,0,0,0,0,0,0\n0.3,0,0,0,0,0,0,0,0\n0.6,3000,2000,0,0,0,0,0,0\n"
               "0.61,3000,2000,0,0,0,0,0,0\n0.62,3000,2000,0,0,0,0,0,0\n"
               "1.5,3000,200,0,0,0,0,0,0\n6,0,0,0,0,0,0,0,7000\n");
}

TEST(the_column_is_scored_point_by_point) {
    enter_scratch();
    write_column_measurements();
    assert_true(prepare("column"));
    SET_CURVE(&comparison.sampled[0], 0, 1, 4, 5);
    SET_CURVE(&comparison.sampled[1], 0, 1, 4, 0);
    must_contain(report("column", 1), "Martin and W. J. Moyce", "Koshizuka and Y. Oka",
                 "met        front: +6.7% to +10.0% at 2 of 2 points",
                 "met        front: +0.0% to +5.3% at 2 of 2 points", "counts as 4a",
                 "off by -0.050 to +0.050 at 2 of 2 points", "Aims: 4 met, 0 missed\n");
    must_contain(read_file("column-front.svg", NULL), "Koshizuka", "simulated", "</svg>");

    SET_CURVE(&comparison.sampled[0], 0, 1, 4, 4.2);
    must_contain(report("column", 1), "missed     front: -8.0% to -2.0%",
                 "missed     front, with 0.175 added to T: -12.7% to -9.0%");
    SET_CURVE(&comparison.sampled[0], 0, 1, 1.5, 2.5);
    must_contain(report("column", 1), "too short  front: +10.0% to +10.0% at 1 of 2 points",
                 "0 met, 0 missed, 4 not judged because the run is too short");
}

TEST(spheric2_is_scored_by_time_and_only_where_simulated) {
    enter_scratch();
    write_spheric2_measurements();
    assert_true(prepare("spheric2"));
    for (size_t i = 0; i < COUNT(levels); i++)
        SET_CURVE(&levels[i], 0, 0.24, 6, 0.24);
    SET_CURVE(&levels[3], 0, 0.5, 0.01, 0.5002, 0.02, 0.5004, 6, 0.62);
    for (size_t i = 0; i < COUNT(pressures); i++)
        SET_CURVE(&pressures[i], 0, 0, 0.4, 0, 0.46, 3600, 0.5, 9000, 0.6, 3600, 6, 3600);
    must_contain(report("spheric2", 6), "Kleefsman",
                 "met        level at x = 0.992: RMS error 0.0400 m over 6 s",
                 "missed     level at x = 2.638: RMS error 0.0693 m over 6 s",
                 "met        P1 passes 1 kPa at 0.417 s (aim: within 0.05 s of 0.400 s)",
                 "met        mean of P1 over 0.6 to 1.5 s: 3.60 kPa, +20.0% from 3.00 kPa",
                 "missed     mean of P2 over 0.6 to 1.5 s: 3.60 kPa, +221.4% from 1.12 kPa",
                 "           peak of P8: 9.00 kPa at 0.500 s; measured 7.00 kPa at 6.000 s",
                 "Aims: 3 met, 2 missed\n");
    assert_int_equal(occurrences(read_file("spheric2-pressures.svg", NULL), "pressure (kPa)"), 8);

    must_contain(report("spheric2", 1),
                 "too short  level at x = 2.638: RMS error 0.0115 m over 1 s",
                 "too short  mean of P1 over 0.6 to 1 s", "measured 0.00 kPa",
                 "1 met, 0 missed, 4 not judged");
    SET_CURVE(&pressures[0], 0, 0, 0.5, 0);
    must_contain(report("spheric2", 0.5), "missed     P1 does not pass 1 kPa");
    must_contain(report("spheric2", 0.42), "too short  P1 does not pass 1 kPa");

    shell(0, "sed -i 's/^6,/3,/' spheric2_height.csv");
    assert_false(prepare("spheric2"));
    must_contain(rigel_error_message(), "spheric2_height.csv runs from 0 to 3 s");
}

TEST(still_water_is_scored_against_hydrostatics) {
    enter_scratch();
    assert_true(prepare("still"));
    const sph_setup *setup = comparison.setup;
    double depth = setup->water->high.z;
    for (size_t i = 0; i < setup->probe_count; i++)
        SET_CURVE(&pressures[i], 0, (i ? 0.96 : 1.06) * 9810 * (depth - setup->probes[i].z));
    SET_CURVE(&levels[0], 0, depth - setup->dp);
    SET_CURVE(&comparison.sampled[0], 2, 0.25);
    must_contain(report("still", 2), "missed     P1", "RMS error 6.00%", "met        P2",
                 "RMS error 4.00%", "missed     level", "0.25 m/s");
}

TEST(stray_particles_move_neither_the_front_nor_the_height) {
    sph_particle fluid[300] = {0};
    size_t count = 0;
    struct outline outline;
    for (int x = 0; x < 20; x++) /* a block, and a tongue one particle thick */
        for (int z = 0; z < (x < 10 ? 15 : 1); z++)
            fluid[count++].position = (sph_point){0.1 * x + 0.05, 0, 0.1 * z + 0.05};
    static const sph_point strays[] = {{2.3, 0, 0.05}, {5, 0, 1},      {5.1, 0, 1},
                                       {0.05, 0, 3},   {0.05, 0, 3.1}, {0.05, 0, 3.2},
                                       {0.05, 0, 3.3}, {0.05, 0, 3.4}};
    for (size_t i = 0; i <= COUNT(strays); i++) {
        assert_true(find_outline(fluid, count, 0.1, &outline));
        assert_near(outline.front, 2, 1e-9);
        assert_near(outline.height, 1.5, 1e-9);
        fluid[count++].position = strays[i % COUNT(strays)];
    }
}

TEST(every_case_can_be_compared_from_the_command_line) {
    enter_scratch();
    shell(0, "mkdir lab");
    assert_int_equal(chdir("lab"), 0);
    write_column_measurements();
    write_spheric2_measurements();
    assert_int_equal(chdir(".."), 0);

    must_contain(rigel_sph(0, "--case column --dp 0.2 --time 0.02 --compare lab"),
                 "too short  front: +0.0% to +0.0% at 1 of 2 points", "./column-front.svg");
    assert_string_equal(listing("."), "column-front.svg column-height.svg lab ");
    must_contain(
        rigel_sph(0, "--case spheric2 --dp 0.04 --steps 2 --compare lab --out a --frames 0"),
        "5 not judged because the run is too short");
    assert_string_equal(listing("a"), "gauges.csv probes.csv probes_raw.csv settings.txt "
                                      "spheric2-levels.svg spheric2-pressures.svg ");
    must_contain(
        rigel_sph(0, "--case still --dp 0.05 --steps 2 --compare . --out a --frames 0 --overwrite"),
        "Against hydrostatics");
    assert_string_equal(
        listing("a"),
        "gauges.csv probes.csv probes_raw.csv settings.txt still-levels.svg still-pressures.svg ");
}
