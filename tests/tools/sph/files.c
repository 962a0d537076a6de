#include "program.h"

#include <png.h>

/* The values of an appended array, which must take `bytes`. */
static void read_array(const char *path, const char *name, void *values, size_t bytes) {
    size_t size;
    const char *file = read_file(path, &size), *start = "<AppendedData encoding=\"raw\">\n_";
    must_contain(file, start, format("Name=\"%s\"", name));
    size_t offset = (size_t)number_after(strstr(file, format("Name=\"%s\"", name)), "offset=\"");
    const char *array = strstr(file, start) + strlen(start) + offset;
    uint64_t declared;
    assert_true(array + sizeof declared + bytes < file + size);
    memcpy(&declared, array, sizeof declared);
    assert_int_equal(declared, bytes);
    memcpy(values, array + sizeof declared, bytes);
    assert_string_equal(file + size - strlen("</VTKFile>\n"), "</VTKFile>\n");
}

static size_t blue_pixels(const char *path, double from, double to) {
    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&image, path));
    image.format = PNG_FORMAT_RGB;
    png_byte(*pixels)[3] = calloc((size_t)image.width * image.height, 3);
    assert_true(png_image_finish_read(&image, NULL, pixels, 0, NULL));
    size_t count = 0, below_legend = 70;
    for (size_t y = below_legend; y < image.height; y++)
        for (size_t x = from * image.width; x < to * image.width; x++)
            count += pixels[y * image.width + x][2] > pixels[y * image.width + x][0] + 70;
    free(pixels);
    return count;
}

TEST(the_series_holds_the_particles_at_their_times) {
    enter_scratch();
    const char *output = rigel_sph(0, PUDDLE "--time 0.02 --frames 3 --out a/b");
    must_contain(output, "a/b/frame_0000.png to frame_0002.png", "a/b/fluid.pvd");
    double end = number_after(output, "Simulated "), walls = number_after(output, " fluid, ");
    assert_string_equal(listing("a/b"),
                        "fluid.pvd fluid_0000.vtp fluid_0001.vtp fluid_0002.vtp "
                        "frame_0000.png frame_0001.png frame_0002.png settings.txt walls.vtp ");
    for (int i = 0; i < 3; i++) {
        const char *entry = shell(0, format("grep fluid_000%d.vtp a/b/fluid.pvd", i));
        double time = number_after(entry, "timestep=\"");
        assert_near(time, i < 2 ? 0.01 * i + 0.0005 : end, i < 2 ? 0.0005 : 1e-6);
        const char *frame = read_file(format("a/b/fluid_000%d.vtp", i), NULL);
        assert_true(number_after(frame, "format=\"ascii\">") == time);
    }
    assert_true(number_after(read_file("a/b/walls.vtp", NULL), "NumberOfPoints=\"") == walls);

    double position[32][3];
    float velocity[32][3], pressure[32], density[32], forward = 0;
    uint32_t id[32];
    read_array("a/b/fluid_0000.vtp", "position", position, sizeof position);
    read_array("a/b/fluid_0000.vtp", "pressure", pressure, sizeof pressure);
    read_array("a/b/fluid_0000.vtp", "density", density, sizeof density);
    read_array("a/b/fluid_0002.vtp", "id", id, sizeof id);
    read_array("a/b/fluid_0002.vtp", "velocity", velocity, sizeof velocity);
    for (uint32_t i = 0; i < 32; i++) {
        assert_int_equal(id[i], i);
        assert_near(position[i][0], -0.8, 0.2);
        assert_true(position[i][1] == 0 && velocity[i][1] == 0);
        assert_near(pressure[i], 9810 * (0.2 - position[i][2]), 20);
        assert_near(density[i], 1002, 2);
        forward += velocity[i][0];
    }
    assert_true(forward > 0);
    assert_true(blue_pixels("a/b/frame_0000.png", 0, 0.15) > 4000);
    assert_int_equal(blue_pixels("a/b/frame_0000.png", 0.15, 1), 0);
}

TEST(a_frame_in_3d_shows_the_water_where_it_is) {
    enter_scratch();
    rigel_sph(0, "--tank 0,0,0:3,0.4,0.3 --water 2.6,0,0:3,0.4,0.2 --obstacle 1,0,0:1.4,0.4,0.2 "
                 "--dp 0.1 --steps 1 --frames 1 --out a");
    assert_true(blue_pixels("a/frame_0000.png", 0.75, 1) > 4000);
    assert_int_equal(blue_pixels("a/frame_0000.png", 0, 0.75), 0);
}

static void check_table(const char *path, const char *header, double first, double within) {
    const char *text = read_file(path, NULL);
    assert_memory_equal(text, header, strlen(header));
    double before = -1;
    size_t rows = 0;
    for (char *row = strchr(text, '\n') + 1; *row; row++, rows++) {
        double time = strtod(row, &row), wet = strtod(row + 1, &row), dry = strtod(row + 1, &row);
        assert_true(*row == '\n' && time > before && dry == 0);
        if (rows == 0)
            assert_true(time == 0 && fabs(wet - first) < within);
        before = time;
    }
    assert_true(rows > 3);
}

TEST(the_tables_have_a_column_for_each_instrument) {
    enter_scratch();
    rigel_sph(0, PUDDLE "--steps 60 --gauge -0.8 --gauge 2 --probe -0.8,0.1 --probe 2,0.1 "
                        "--frames 0 --out a");
    assert_string_equal(listing("a"), "gauges.csv probes.csv probes_raw.csv settings.txt ");
    check_table("a/gauges.csv", "time_s,H1_x-0.8_m,H2_x2_m\n", 0.2, 0.03);
    check_table("a/probes.csv", "time_s,P1_x-0.8_z0.1_Pa,P2_x2_z0.1_Pa\n", 981, 150);
    check_table("a/probes_raw.csv", "time_s,P1_x-0.8_z0.1_Pa,P2_x2_z0.1_Pa\n", 981, 150);
    shell(1, "cmp -s a/probes.csv a/probes_raw.csv");
}

TEST(the_settings_beside_the_results_repeat_the_run) {
    enter_scratch();
    rigel_sph(0, PUDDLE
              "--obstacle 0.01,0:0.3,0.1 --gauge 1 --probe -0.8,0.1 --walls DYNAMIC --alpha 0 "
              "--steps 6 --frames 1 --out a");
    must_contain(read_file("a/settings.txt", NULL),
                 format("# Written by rigel-sph %s\n", rigel_version()),
                 "\n--obstacle 0.01,0:0.3,0.1\n", "\n# Simulated obstacle 0,0:0.3,0.1\n",
                 "\n--hdp 1.5\n--walls dynamic\n--alpha 0\n--cfl 0.2\n--sound-speed 28.01",
                 "\n--probe-size 0.01\n--probe-bandwidth 35.01", "2 CPU workers", "# Finished at ");
    rigel_sph(0, "--case still --dp 0.1 --probe 0.2,0.2 --time 0.01 --frames 0 --out b");
    rigel_sph(0, "$(grep -v '^#' a/settings.txt) --out a2");
    rigel_sph(0, "$(grep -v '^#' b/settings.txt) --out b2");
    shell(0, "diff -r a a2 && diff -r b b2");
}

TEST(a_rerun_is_refused_and_changes_nothing) {
    enter_scratch();
    rigel_sph(0, PUDDLE "--steps 1 --frames 1 --gauge 0 --out a");
    shell(0, "cp -r a copy");
    must_contain(rigel_sph(2, PUDDLE "--steps 2 --frames 0 --out a/"), "an earlier run",
                 "--overwrite");
    shell(0, "diff -r a copy && rm a/settings.txt");
    rigel_sph(2, PUDDLE "--steps 2 --frames 0 --out a");

    /* Without --out, plots go to the current folder. Other people's files are no results. */
    const char *scored = "--case still --dp 0.1 --steps 1 --compare .";
    rigel_sph(0, scored);
    must_contain(rigel_sph(2, scored), "./still-", "--overwrite");
    rigel_sph(0, format("%s --overwrite", scored));
    shell(0, "mkdir b && touch b/notes b/probes.csv");
    rigel_sph(0, PUDDLE "--steps 1 --frames 0 --out b");
}

TEST(overwrite_replaces_the_programs_own_files_and_no_others) {
    enter_scratch();
    rigel_sph(0, PUDDLE "--steps 1 --frames 9 --gauge 0 --out a");
    shell(0, "cd a && cp frame_0001.png best.png && echo 1,2 >probes.csv && echo x >notes && "
             "touch .rigel-sph-unfinished-1-fluid.pvd");
    const char *before = "best.png fluid.pvd fluid_0000.vtp fluid_0001.vtp frame_0000.png "
                         "frame_0001.png gauges.csv notes probes.csv settings.txt walls.vtp ";
    must_contain(rigel_sph(1, PUDDLE "--steps 1 --probe 0,0.1 --out a --overwrite"),
                 "a/probes.csv is in the way");
    must_contain(listing("a"), before);

    must_contain(
        shell(1, format("flock a %s --steps 1 --out a --overwrite", built("tools/rigel-sph"))),
        "another run is writing in the folder a");
    rigel_sph(0, PUDDLE "--steps 1 --frames 1 --out a --overwrite");
    assert_string_equal(listing("a"), "best.png fluid.pvd fluid_0000.vtp frame_0000.png notes "
                                      "probes.csv settings.txt walls.vtp ");
    assert_string_equal(read_file("a/probes.csv", NULL), "1,2\n");
    assert_int_equal(occurrences(read_file("a/fluid.pvd", NULL), "<DataSet"), 1);
}

/* A limit on the size of files stands in for a full disk. The runs would never end otherwise. */
static const char *run_with_room(int bytes, const char *arguments) {
    return shell(1, format("prlimit --fsize=%d %s %s --time 1e6 --overwrite", bytes,
                           built("tools/rigel-sph"), arguments));
}

TEST(a_write_error_stops_the_run_and_names_the_file) {
    enter_scratch();
    write_file("plain", "");
    must_contain(rigel_sph(1, PUDDLE "--out plain/a"), "plain/a", "Not a directory");

    const char *output = run_with_room(1000, PUDDLE "--out a");
    must_contain(output, "\nrigel-sph: cannot write a/walls.vtp: File too large\n");
    assert_int_equal(occurrences(output, "rigel"), 1);
    assert_string_equal(listing("a"), "settings.txt ");

    must_contain(run_with_room(6000, "--tank 0,0:0.4,0.1 --water 0,0:0.2,0.1 --dp 0.05 --out a"),
                 "cannot write a/frame_0000.png: File too large");
    assert_string_equal(listing("a"), "fluid.pvd fluid_0000.vtp settings.txt walls.vtp ");

    size_t size;
    must_contain(run_with_room(1000, PUDDLE "--gauge -0.8 --frames 0 --out a"),
                 "cannot write a/gauges.csv: File too large");
    const char *table = read_file("a/gauges.csv", &size);
    assert_true(size > 50 && table[size - 1] == '\n');
}
