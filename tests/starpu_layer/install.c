/* What an outside project gets from pkg-config. */
#include "scene.h"

static const char *succeed(const char *command) {
    int status;
    const char *output = run_command(command, &status);
    if (status != 0)
        fail_msg("%s failed:\n%s", command, output);
    return output;
}

static void check_library(const char *folder) {
    assert_string_equal(succeed(format("readelf -d %s/librigel-starpu.so | grep NEEDED | grep -vE "
                                       "'lib(rigel|hwloc|pthread|c|dl)\\.so|ld-linux' || true",
                                       folder)),
                        "");
}

static void build_with(const char *root, const char *package) {
    succeed(
        format("cc -std=gnu11 -Wall -Werror %s/bench/insert_starpu.c -o %s/program $(pkg-config "
               "--define-prefix --cflags --libs %s)",
               SOURCE_FOLDER, root, package));
    must_contain(succeed(format("readelf -d %s/program", root)), "librigel-starpu.so");
}

TEST(pkg_config_switches_a_project_over) {
    char root[] = "/tmp/rigel-test-XXXXXX";
    if (SANITIZED)
        skip_test("a sanitized library needs a sanitized program");
    if (access(built("libtool"), X_OK) != 0)
        skip_test("needs the whole build tree");
    assert_non_null(mkdtemp(root));
    succeed(
        format("MAKEFLAGS= flock %s make -s -C %s install DESTDIR=%s", built(""), built(""), root));
    char *library = strdup(succeed(format("find %s -name librigel-starpu.so -printf %%h", root)));
    check_library(library);
    setenv("LD_LIBRARY_PATH", library, 1);
    setenv("RIGEL_NCUDA", "0", 1);

    setenv("PKG_CONFIG_PATH", format("%s/pkgconfig", library), 1);
    assert_null(strstr(succeed("pkg-config --libs starpu-1.3 || true"), "rigel"));
    const char *flags = succeed("pkg-config --cflags --libs rigel-starpu-cpu");
    assert_true(!strstr(flags, "CUDA") && !strstr(flags, "cuda") && !strstr(flags, "-lcu"));
    build_with(root, "rigel-starpu-cpu");
    succeed(format("%s/program 2 100", root));
#ifdef HAVE_CUDA
    must_contain(succeed("pkg-config --cflags --libs rigel-starpu"), "-DSTARPU_USE_CUDA",
                 "-lcudart");
#endif

    /* --define-prefix moves a prefix only for a folder of this name. */
    succeed(format("cd %s && mv pkgconfig usual && mv rigel-starpu pkgconfig", library));
    assert_string_equal(succeed("pkg-config --modversion starpu-1.2 starpu-1.3 starpu-1.4"),
                        "1.4.0\n1.4.0\n1.4.0\n");
    build_with(root, "starpu-1.3");
    succeed(format("rm -r %s", root));
    free(library);
}
