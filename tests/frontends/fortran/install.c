/* The examples, built as outside projects against an install that has been moved. */
#include "support/shell.h"

#ifndef NVCC_PATH
#define NVCC_PATH "nvcc"
#endif

#define SAXPY_RESULT "y lies between 10101 and 10101\n"

/* Afterwards $LIBDIR is the installed library's folder. What CMake builds must find it alone. */
static void install(void) {
    require_program("cmake");
    const char *libraries = install_in_scratch_folder();
    setenv("LIBDIR", libraries, 1);
    setenv("Rigel_DIR", format("%s/cmake/Rigel", libraries), 1);
    unsetenv("LD_LIBRARY_PATH");
    unsetenv("PKG_CONFIG_PATH");
}

static void build_saxpy(const char *options) {
    install();
    succeed(format("cmake -S %s/examples/cmake -B saxpy %s "
                   "-DCMAKE_CXX_FLAGS='-Wall -Wextra -Werror' && cmake --build saxpy",
                   SOURCE_FOLDER, options));
}

TEST(the_cmake_example_needs_no_cuda_compiler) {
    build_saxpy("-DCMAKE_CUDA_COMPILER=NOTFOUND");
    must_contain(succeed("saxpy/saxpy"), SAXPY_RESULT);
    must_contain(shell(1, "saxpy/saxpy 100"), "\"bound\"", "main.cpp:", "above the limit");
}

TEST(the_cmake_example_builds_with_the_defaults_of_nvcc) {
#ifndef HAVE_CUDA
    skip_test("needs the CUDA toolkit");
#endif
    setenv("CUDAFLAGS", "-Werror all-warnings -Xcompiler -Wall,-Wextra", 1);
    build_saxpy("-DCMAKE_CUDA_COMPILER=" NVCC_PATH);
    must_contain(succeed("RIGEL_SIM=sm_90:64M RIGEL_NCPU=0 saxpy/saxpy"), SAXPY_RESULT, "sim0");
    must_contain(succeed("RIGEL_SIM=sm_35:64M saxpy/saxpy"), SAXPY_RESULT,
                 "\"saxpy\" will run only on the CPUs");
}

static void write_project(const char *languages, const char *lines) {
    write_file("CMakeLists.txt",
               format("cmake_minimum_required(VERSION 3.19)\nproject(outside %s)\n%s\n", languages,
                      lines));
}

static const char *find_package(const char *request, int wanted_status) {
    write_project("NONE", format("find_package(Rigel %s REQUIRED)\nfind_package(Rigel REQUIRED)\n"
                                 "if(TARGET Rigel::starpu)\nmessage(\"has starpu\")\nendif()",
                                 request));
    return shell(wanted_status, "rm -rf outside && cmake -S . -B outside");
}

TEST(cmake_checks_versions_and_components) {
    install();
    find_package(format("%s EXACT", rigel_version()), 0);
    find_package("0.0.1...99", 0);
    must_contain(find_package("99", 1), "considered but not accepted");
    must_contain(find_package("0.0.1", 1), "considered but not accepted");
    must_contain(find_package(format("0.0.1...<%s", rigel_version()), 1),
                 "considered but not accepted");
    must_contain(find_package("COMPONENTS cobol", 1), "\"cobol\"");

    succeed("include=$(find . -name rigel.h -printf %h) && mkdir -p $include/rigel/starpu && "
            "touch $include/rigel/starpu/starpu.h $LIBDIR/librigel-starpu.so");
    must_contain(find_package("COMPONENTS starpu", 0), "has starpu");
    succeed("rm $LIBDIR/librigel-starpu.so");
    assert_int_equal(occurrences(find_package("", 0), "has starpu"), 0);
}

TEST(cmake_finds_the_library_for_checkpoints) {
#ifndef HAVE_HDF5
    skip_test("needs HDF5");
#endif
    install();
    write_file(
        "open.c",
        "#include <rigel/store.h>\nint main(void) {\n"
        "    return rigel_checkpoint_open(0, 0) != RIGEL_EINVAL || !rigel_error_message();\n}\n");
    write_project("C", "find_package(Rigel REQUIRED COMPONENTS store)\n"
                       "add_executable(open open.c)\n"
                       "target_link_libraries(open PRIVATE Rigel::store)");
    succeed("cmake -S . -B outside && cmake --build outside && outside/open");
}

#ifdef FORTRAN_COMPILER
#define HEAT SOURCE_FOLDER "/examples/fortran/heat.F90"
#define PKG_CONFIG "pkg-config --define-prefix rigel-fortran"

TEST(the_fortran_example_builds_against_the_install) {
    install();
    write_project("Fortran", "find_package(Rigel REQUIRED COMPONENTS fortran)\n"
                             "add_executable(heat " HEAT ")\n"
                             "target_link_libraries(heat PRIVATE Rigel::fortran)");
    succeed("FC='" FORTRAN_COMPILER "' cmake -S . -B outside && cmake --build outside");
    must_contain(succeed("outside/heat"), "total heat 1000.000");

    setenv("LD_LIBRARY_PATH", succeed("printf %s $LIBDIR"), 1);
    setenv("PKG_CONFIG_PATH", format("%s/pkgconfig", getenv("LIBDIR")), 1);
    must_contain(succeed(FORTRAN_COMPILER " " HEAT " $(" PKG_CONFIG " --cflags --libs) && ./a.out"),
                 "total heat 1000.000");

    /* The compiler must know that tasks change a registered array. */
    succeed("sed 's/allocatable, target/allocatable/' " HEAT " >untargeted.F90");
    must_contain(shell(1, FORTRAN_COMPILER " -c untargeted.F90 $(" PKG_CONFIG " --cflags)"),
                 "rigel_register");

    /* It would register a copy of the elements that a vector subscript picks. */
    succeed("sed 's/whole(0), plate,/whole(0), plate(:, [1, 3]),/' " HEAT " >picked.F90");
    must_contain(shell(1, FORTRAN_COMPILER " -c picked.F90 $(" PKG_CONFIG " --cflags)"),
                 "picked.F90:");

    /* As for a compiler that cannot read the installed .mod files. */
    succeed("find . -name '*.mod' -delete && rm a.out");
    succeed(FORTRAN_COMPILER " -c $(" PKG_CONFIG " --variable=source)");
    must_contain(
        succeed(FORTRAN_COMPILER " " HEAT " rigel.o $(" PKG_CONFIG " --cflags --libs) && ./a.out"),
        "total heat 1000.000");
    assert_int_equal(occurrences(succeed("readelf -d $LIBDIR/librigel.so"), "fortran"), 0);
}
#else
TEST(the_fortran_example_builds_against_the_install) {
    skip_test("needs a Fortran compiler");
}
#endif
