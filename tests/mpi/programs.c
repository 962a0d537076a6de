/* Whole programs under mpirun, which start MPI through Rigel. */
#include "launch.h"

#include <unistd.h>

static const char *succeed(const char *command) {
    int status;
    const char *output = run_command(command, &status);
    if (status != 0)
        fail_msg("%s failed:\n%s", command, output);
    return output;
}

static void run_heat(int count, const char *program) {
    int status;
    setenv("RIGEL_NCUDA", "0", 1);
    must_contain(run_ranks(count, program, &status), "heat 16.000000, sum of squares 6.540554\n");
    assert_int_equal(status, 0);
}

static void skip_if_sanitized(void) {
    if (SANITIZED)
        skip_test("Open MPI is not instrumented, and only the tests suppress its reports");
}

TEST(the_traces_of_all_ranks_are_one_timeline) {
    char folder[] = "/tmp/rigel-test-XXXXXX";
    skip_if_sanitized();
    assert_non_null(mkdtemp(folder));
    setenv("RIGEL_TRACE", format("%s/rank%%r.pftrace", folder), 1);
    run_heat(3, built("examples/mpi/heat"));
    const char *picture = succeed(
        format("cd %s && cat rank*.pftrace >all && %s timeline all -o all.svg && cat all.svg",
               folder, built("tools/rigel")));
    must_contain(picture, "rank 0", "rank 1", "rank 2", "spread");
    succeed(format("rm -r %s", folder));
}

TEST(an_outside_mpi_program_builds_against_the_install) {
    char root[] = "/tmp/rigel-test-XXXXXX";
    skip_if_sanitized();
    if (access(built("libtool"), X_OK) != 0)
        skip_test("needs the whole build tree");
    if (!*succeed("command -v cmake || true"))
        skip_test("needs cmake");
    assert_non_null(mkdtemp(root));
    /* One at a time, since libtool may relink in the build tree. */
    succeed(
        format("MAKEFLAGS= flock %s make -s -C %s install DESTDIR=%s", built(""), built(""), root));
    char *library = strdup(succeed(format("find %s -name librigel-mpi.so -printf %%h", root)));
    setenv("LD_LIBRARY_PATH", library, 1);
    setenv("PKG_CONFIG_PATH", format("%s/pkgconfig", library), 1);
    const char *flags =
        "$(pkg-config --define-variable=prefix=$LD_LIBRARY_PATH/.. --cflags --libs rigel-mpi)";
    succeed(format("cc -std=c11 -Wall -Wpedantic -Werror %s/examples/mpi/heat.c -o %s/heat %s",
                   SOURCE_FOLDER, root, flags));
    run_heat(1, format("%s/heat", root));
    succeed(
        format("printf '#include <rigel/mpi.h>\\nint main() { rigel_codelet c{}; rigel_handle h{}; "
               "return rigel_mpi_submit(&c, .data = {RIGEL_R(h)}) != RIGEL_ESTATE; }' | "
               "c++ -Wall -Wextra -Werror -x c++ - -o %s/early %s && %s/early",
               root, flags, root));
    succeed(format("cd %s && printf 'cmake_minimum_required(VERSION 3.19)\\nproject(heat C)\\n"
                   "find_package(Rigel REQUIRED COMPONENTS mpi)\\n"
                   "add_executable(heat %s/examples/mpi/heat.c)\\n"
                   "target_link_libraries(heat Rigel::mpi)\\n' >CMakeLists.txt && "
                   "cmake -S . -B made -DRigel_DIR=%s/cmake/Rigel && MAKEFLAGS= cmake --build made",
                   root, SOURCE_FOLDER, library));
    succeed(format("rm -r %s", root));
    free(library);
}
