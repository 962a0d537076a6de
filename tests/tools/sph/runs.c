#include "program.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(a_plain_run_writes_nothing_and_reports_in_plain_text) {
    enter_scratch();
    const char *output = rigel_sph(0, "--case still --dp 0.1 --steps 7 --walls dynamic --alpha 0");
    must_contain(output, "still in 2-D, 50 fluid", "dp 0.1 m", "dynamic walls, alpha 0,",
                 "2 CPU workers", "in 7 steps", "Particles: 50 fluid, ", " wall, 0 escaped",
                 "million fluid particle-steps a second (whole steps alone");
    assert_true(number_after(output, "Speed: ") > 0);
    assert_null(strstr(output, "Gauge"));
    for (const char *c = output; *c; c++)
        assert_true(*c == '\n' || *c >= ' ');
    assert_string_equal(listing("."), "");
}

TEST(without_a_folder_the_last_readings_are_printed) {
    enter_scratch();
    const char *output = rigel_sph(0, "--case still --dp 0.1 --steps 9 --probe 0.3,0.25");
    assert_near(number_after(output, "Gauge H1 at x=0.5: "), 0.5, 0.05);
    assert_near(number_after(output, "Probe P4 at x=0.3 z=0.25: "), 2450, 500);
    must_contain(output, "with readings");
    assert_string_equal(listing("."), "");
}

/* With the thinnest wall that is accepted. */
TEST(no_pressure_passes_a_wall) {
    enter_scratch();
    const char *output =
        rigel_sph(0, "--tank 0,0:0.6,0.5 --water 0,0:0.2,0.4 --obstacle 0.2,0:0.4,0.5 "
                     "--dp 0.05 --steps 40 --probe 0.2,0.1 --probe 0.4,0.1");
    assert_near(number_after(output, "P1 at x=0.2 z=0.1: "), 2943, 150);
    must_contain(output, "P2 at x=0.4 z=0.1: 0 Pa");
}

TEST(a_terminal_gets_a_bar_with_the_time_left) {
    enter_scratch();
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), status;
    if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0)
        skip_test("needs a pseudo-terminal");
    pid_t child =
        start_rigel_sph(PUDDLE "--steps 20", open(ptsname(terminal), O_WRONLY | O_NOCTTY));
    static char output[1 << 16];
    size_t size = 0;
    for (ssize_t got; (got = read(terminal, output + size, sizeof output - 1 - size)) > 0;)
        size += (size_t)got;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    must_contain(output, "\r[", "%  t = ", " left", " \rSimulated");
}

TEST(an_interrupt_ends_the_run_with_valid_files) {
    enter_scratch();
    int status;
    pid_t child = start_rigel_sph(PUDDLE "--time 1e6 --gauge -0.8 --out a", creat("log", 0600));
    await(access("a/frame_0000.png", F_OK) == 0 &&
          occurrences(read_file("a/gauges.csv", NULL), "\n") > 3);
    kill(child, SIGINT);
    assert_true(waitpid(child, &status, 0) == child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
    must_contain(read_file("log", NULL), "Interrupted", "Particles: ", "Speed: ");
    assert_string_equal(listing("a"), "fluid.pvd fluid_0000.vtp fluid_0001.vtp frame_0000.png "
                                      "frame_0001.png gauges.csv settings.txt walls.vtp ");
    must_contain(read_file("a/fluid.pvd", NULL), "fluid_0001.vtp", "</VTKFile>");
    must_contain(read_file("a/settings.txt", NULL), "# Interrupted at ");
}

TEST(a_blow_up_fails_the_run_and_names_the_step_and_the_particle) {
    enter_scratch();
    const char *output = rigel_sph(1, PUDDLE "--cfl 5 --time 5 --gauge 0 --out a --frames 0");
    assert_int_equal(occurrences(output, "rigel"), 1);
    must_contain(strstr(output, "rigel-sph: "), "step ", "particle ");
    assert_null(strstr(output, "Speed"));
    assert_null(strstr(read_file("a/gauges.csv", NULL), "nan"));
    must_contain(read_file("a/settings.txt", NULL), "--cfl 5\n", "# Not finished");
}

/* The obstacle forms a nozzle, which throws water over the rim. */
TEST(water_that_leaves_the_tank_is_counted) {
    enter_scratch();
    setenv("RIGEL_NCPU", "1", 1); /* a second would only spin */
    const char *output =
        rigel_sph(0, "--tank 0,0:1.1,0.6 --water 0,0:0.7,0.6 --obstacle 0.7,0.3:0.9,0.6 "
                     "--dp 0.05 --time 0.8 --sound-speed 25 --alpha 0.01");
    double fluid = number_after(output, "Particles: "), escaped = number_after(output, " wall, ");
    assert_true(escaped > 0 && fluid + escaped == 168);
}

DEVICE_TEST(devices_alone_can_run_the_program) {
    set_devices(1, "64M", ""); /* skips without a GPU */
    enter_scratch();
    set_environment(on_real_gpu ? "RIGEL_NCPU=0"
                                : "RIGEL_NCPU=0 RIGEL_NCUDA=0 RIGEL_SIM=sm_90,sm_90");
    must_contain(rigel_sph(0, PUDDLE "--steps 12 --blocks 2 --gauge -0.8 --frames 1 --out a"),
                 "0 CPU workers", on_real_gpu ? "cuda0" : "sim1", "Particles: 32 fluid");
    assert_string_equal(
        listing("a"), "fluid.pvd fluid_0000.vtp frame_0000.png gauges.csv settings.txt walls.vtp ");
    assert_near(number_after(read_file("a/gauges.csv", NULL), "\n0,"), 0.2, 0.03);
}

#define POND                                                                          \
    "--tank 0,0:2,0.7 --water 0,0:2,0.4 --dp 0.025 --steps 1 --obstacle 0,0:0.3,0.2 " \
    "--obstacle 0.3,0:0.6,0.2 --obstacle 0.8,0.15:1.2,0.25 --obstacle 1.4,0.2:1.8,0.6 "

TEST(gauges_read_the_water_among_obstacles) {
    enter_scratch();
    const char *output = rigel_sph(0, POND "--gauge 0 --gauge 0.3 --gauge 1 --gauge 1.6");
    assert_near(number_after(output, "H1 at x=0: "), 0.4, 0.02);   /* a bed against the wall */
    assert_near(number_after(output, "H2 at x=0.3: "), 0.4, 0.02); /* a joint in the bed */
    assert_near(number_after(output, "H3 at x=1: "), 0.4, 0.02);   /* a submerged plate */
    assert_near(number_after(output, "H4 at x=1.6: "), 0.2, 0.02); /* under a hull */
    must_contain(rigel_sph(2, POND "--probe 0.3,0.05"), "inside an obstacle");
}
