/* Whole programs under mpirun, which start MPI through Rigel. */
#include "launch.h"

#include "support/shell.h"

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
    skip_if_sanitized();
    const char *folder = enter_scratch_folder();
    setenv("RIGEL_TRACE", format("%s/rank%%r.pftrace", folder), 1);
    run_heat(3, built("examples/mpi/heat"));
    const char *picture = succeed(
        format("cd %s && cat rank*.pftrace >all && %s timeline all -o all.svg && cat all.svg",
               folder, built("tools/rigel")));
    must_contain(picture, "rank 0", "rank 1", "rank 2", "spread");
}

TEST(an_outside_mpi_program_builds_against_the_install) {
    require_program("cmake");
    const char *library = install_in_scratch_folder(), *root = enter_scratch_folder();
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
}
