/* rigel inspect: output, exit statuses, bad files and bad arguments. */
#include "support/fatbins/fixtures.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *inspect(const char *file, const char *options, int status) {
    return tool(format("inspect '%s' %s", fixture_path(file), options), status);
}

TEST(inspect_judges_every_fixture) {
    need_fixtures();
    for (const struct fixture *fixture = fixtures; fixture->file; fixture++)
        for (size_t i = 0; i < COUNT(architectures); i++) {
            bool runs = strstr(fixture->runs_on, format(" %d", architectures[i]));
            const char *output =
                inspect(fixture->file, format("--arch %d", architectures[i]), !runs);
            must_contain(output, format("sm_%d: %s", architectures[i], runs ? "runs" : "does not"));
        }
}

TEST(inspect_lists_the_images) {
    need_fixtures();
    must_contain(inspect("sm90a.o", "--arch sm_90", 0), "machine code: sm_90a");
    must_contain(inspect("future.o", "--arch=9.0", 0), "PTX: compute_75 (version 9.9)");
    must_contain(inspect("separate90.o", "--arch SM_90a", 0), "(separate compilation)");
    must_contain(inspect("separate80.o", "--arch 80 --arch 90", 1), "sm_80: runs", "code=sm_90");
    must_contain(inspect("lto.o", "--arch 90", 1), "for the linker only: lto_90");
    must_contain(inspect("both.a", "--arch 90", 1), "in sm80.o", "in sm90.o", "1 of the 2");
#ifdef HAVE_CUDA_FAMILIES
    must_contain(inspect("sm100f.o", "--arch 103", 0), "sm_100f");
    must_contain(inspect("speed.o", "--arch 90", 0), "sm_90 (compressed)");
    must_contain(inspect("size.o", "--arch 90", 0), "sm_90 (compressed)");
#endif
}

TEST(inspect_keeps_desktop_machine_code_off_a_tegra) {
    need_fixtures();
    must_contain(inspect("sm80.o", "--arch 87 --arch 89", 1), "code=sm_87", "sm_89: runs");
    must_contain(inspect("ptx75.o", "--arch 87", 0), "sm_87: runs");
}

TEST(inspect_judges_by_the_devices_present) {
    need_fixtures();
    set_environment("RIGEL_NCUDA=0");
    must_contain(inspect("sm90.o", "", 3), "no GPU is visible", "--arch");
    set_environment("RIGEL_NCUDA=0 RIGEL_SIM=sm_90:1M,sm_80:1M");
    must_contain(inspect("sm90.o", "", 1), "sm_90): runs", "sm_80): does not run");
}

TEST(inspect_says_when_there_is_no_gpu_code) {
    must_contain(tool("inspect /proc/self/exe --arch 90", 3), "holds no GPU code");
}

TEST(inspect_explains_bad_files) {
    static const char *const cases[][2] = {{"", "empty"},
                                           {"hello", "not an executable"},
                                           {"#!/bin/sh\n", "script"},
                                           {"\177ELF", "cut short"},
                                           {"!<arch>\nx", "damaged"},
                                           {"!<thin>\n", "thin archive"}};
    const char *folder = enter_scratch_folder(), *path = "some-file";
    must_contain(tool(format("inspect --arch 90 %s", folder), 2), "not a regular file");
    must_contain(tool(format("inspect --arch 90 %s", path), 2), path, "No such file");
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_file(path, cases[i][0]);
        const char *output = tool(format("inspect --arch 90 %s", path), 2);
        must_contain(output, path, cases[i][1]);
        assert_int_equal(occurrences(output, "\n"), 1);
    }
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    must_contain(tool(format("inspect --arch 90 %s", path), 2), "not a regular file");
}

TEST(the_tool_explains_bad_arguments) {
    static const char *const cases[][2] = {{"", "a command is missing"},
                                           {"inspekt", "no such command"},
                                           {"info --yaml", "--yaml"},
                                           {"inspect", "needs a file"},
                                           {"inspect a b", "one file"},
                                           {"inspect a --all", "--all"},
                                           {"inspect a --arch", "such as sm_90"},
                                           {"inspect a --arch=", "such as sm_90"},
                                           {"inspect a --arch hopper", "hopper"},
                                           {"inspect a --arch sm_9", "sm_9;"},
                                           {"inspect a --arch 99999999999999999999", "--arch"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        must_contain(tool(cases[i][0], 2), cases[i][1]);
    must_contain(tool("inspect --help", 0), "Usage:", "Exit status");
}
