/* What an outside program gets. */
#include "support/harness.h"

#include <unistd.h>

rigel_status triple_in_cplusplus(int *value);

TEST(the_macros_work_in_cplusplus) {
    int value = 5;
    start("");
    must(triple_in_cplusplus(&value));
    must(rigel_shutdown());
    assert_int_equal(value, 15);
}

static const char *succeed(const char *command) {
    int status;
    const char *output = run_command(command, &status);
    if (status != 0)
        fail_msg("%s failed:\n%s", command, output);
    return output;
}

TEST(an_outside_program_builds_against_the_install) {
    char root[] = "/tmp/rigel-test-XXXXXX";
    if (SANITIZED)
        skip_test("a sanitized library needs a sanitized program");
    if (access(built("libtool"), X_OK) != 0)
        skip_test("needs the whole build tree");
    assert_non_null(mkdtemp(root));
    succeed(
        format("MAKEFLAGS= flock %s make -s -C %s install DESTDIR=%s", built(""), built(""), root));
    char *library = strdup(succeed(format("find %s -name librigel.so -printf %%h", root)));
    setenv("LD_LIBRARY_PATH", library, 1);
    setenv("PKG_CONFIG_PATH", format("%s/pkgconfig", library), 1);
    setenv("RIGEL_NCUDA", "0", 1);

    succeed(format("cc -std=c11 -Wall -Wpedantic -Werror %s/examples/minimal.c -o %s/minimal "
                   "$(pkg-config --define-prefix --cflags --libs rigel)",
                   SOURCE_FOLDER, root));
    assert_string_equal(succeed(format("%s/minimal", root)), "10 20 30 40\n");
    must_contain(succeed(format("$(find %s -type f -name rigel) --version", root)),
                 rigel_version());
    assert_string_equal(succeed(format("readelf -d %s/librigel.so | grep NEEDED | grep -vE "
                                       "'lib(hwloc|pthread|c|dl)\\.so|ld-linux' || true",
                                       library)),
                        "");
    succeed(format("rm -r %s", root));
    free(library);
}
