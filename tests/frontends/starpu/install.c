/* What an outside project gets from pkg-config. */
#include "scene.h"

static void check_library(const char *folder) {
    assert_string_equal(succeed(format("readelf -d %s/librigel-starpu.so | grep NEEDED | grep -vE "
                                       "'lib(rigel|hwloc|pthread|c|dl)\\.so|ld-linux' || true",
                                       folder)),
                        "");
}

static void build_with(const char *package) {
    succeed(format("cc -std=gnu11 -Wall -Werror %s/bench/insert_starpu.c -o program $(pkg-config "
                   "--define-prefix --cflags --libs %s)",
                   SOURCE_FOLDER, package));
    must_contain(succeed("readelf -d program"), "librigel-starpu.so");
}

TEST(pkg_config_switches_a_project_over) {
    const char *library = install_in_scratch_folder();
    check_library(library);
    assert_null(strstr(succeed("pkg-config --libs starpu-1.3 || true"), "rigel"));
    const char *flags = succeed("pkg-config --cflags --libs rigel-starpu-cpu");
    assert_true(!strstr(flags, "CUDA") && !strstr(flags, "cuda") && !strstr(flags, "-lcu"));
    build_with("rigel-starpu-cpu");
    succeed("./program 2 100");
#ifdef HAVE_CUDA
    must_contain(succeed("pkg-config --cflags --libs rigel-starpu"), "-DSTARPU_USE_CUDA",
                 "-lcudart");
#endif

    /* --define-prefix moves a prefix only for a folder of this name. */
    succeed(format("cd %s && mv pkgconfig usual && mv rigel-starpu pkgconfig", library));
    assert_string_equal(succeed("pkg-config --modversion starpu-1.2 starpu-1.3 starpu-1.4"),
                        "1.4.0\n1.4.0\n1.4.0\n");
    build_with("starpu-1.3");
}

static void write_program(void) {
    write_file("main.c", "#include <starpu.h>\n"
                         "int main(void) {\n"
                         "    struct starpu_conf conf;\n"
                         "    if (starpu_conf_init(&conf) || starpu_init(&conf))\n"
                         "        return 1;\n"
                         "    starpu_shutdown();\n"
                         "}\n");
}

TEST(one_path_switches_a_project_that_takes_a_prefix) {
    const char *prefix = strdup(format("%s/rigel-starpu-cpu", install_in_scratch_folder()));
    unsetenv("LD_LIBRARY_PATH");
    write_program();
    for (int minor = 2; minor <= 4; minor++)
        succeed(format("cc main.c -I%s/include/starpu/1.%d -L%s/lib -Wl,-rpath,%s/lib "
                       "-lstarpu-1.%d && ./a.out",
                       prefix, minor, prefix, prefix, minor));
    const char *macros =
        succeed(format("cc -E -dM main.c -I%s/include/starpu/1.4 | grep STARPU_USE_", prefix));
    assert_null(strstr(macros, "STARPU_USE_CUDA"));
#ifdef HAVE_MPI
    must_contain(macros, "STARPU_USE_MPI");
    must_contain(
        succeed(format("PKG_CONFIG_PATH=%s/lib/pkgconfig pkg-config --libs libstarpumpi", prefix)),
        "-lrigel-starpumpi", "-lrigel-starpu ");
#endif
    must_contain(
        succeed(format("PKG_CONFIG_PATH=%s/lib/pkgconfig pkg-config --libs libstarpu", prefix)),
        "-lrigel-starpu");
#ifdef HAVE_CUDA
    succeed(
        format("test -e %s/../rigel-starpu/include/starpu/1.3/starpu_rigel_with_cuda.h", prefix));
#endif
    free((char *)prefix);
}

TEST(a_call_of_a_missing_function_does_not_compile_but_a_stand_in_does) {
    install_in_scratch_folder();
    const char *compile = "cc -c %s $(pkg-config --define-prefix --cflags rigel-starpu-cpu)";
    write_file("call.c", "#include <starpu.h>\n"
                         "int ready(void) { return starpu_task_nready(); }\n");
    must_contain(shell(1, format(compile, "-w call.c")), "starpu_task_nready");
    write_file("own.c", "#include <starpu.h>\n"
                        "int starpu_task_nready(void) { return 0; }\n");
    succeed(format(compile, "-DSTARPU_RIGEL_HAS_STAND_INS own.c"));
}

TEST(a_build_that_mixes_the_layer_and_the_real_starpu_is_told_so) {
    if (!HAVE_REFERENCE_STARPU)
        skip_test("needs StarPU 1.3");
    install_in_scratch_folder();
    write_program();
    const char *build = "cc main.c -Wl,--no-as-needed $(pkg-config --define-prefix --cflags %s) "
                        "$(pkg-config --define-prefix --libs %s) && ./a.out";
    const char *ours = "rigel-starpu-cpu", *real = "--dont-define-prefix starpu-1.3";
    must_contain(shell(1, format(build, ours, real)),
                 "link_rigels_library_and_not_the_real_starpu");
    must_contain(shell(1, format(build, real, ours)),
                 "./a.out was compiled with the real StarPU's headers");
    must_contain(shell(1, format(build, ours, "rigel-starpu-cpu) $(pkg-config --libs starpu-1.3")),
                 "both Rigel's StarPU layer and the real StarPU", "libstarpu-1.3.so");
}
