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
