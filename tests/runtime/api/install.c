/* What an outside program gets. */
#include "support/shell.h"

rigel_status triple_in_cplusplus(int *value);

TEST(the_macros_work_in_cplusplus) {
    int value = 5;
    start("");
    must(triple_in_cplusplus(&value));
    must(rigel_shutdown());
    assert_int_equal(value, 15);
}

TEST(an_outside_program_builds_against_the_install) {
    const char *library = install_in_scratch_folder(), *root = enter_scratch_folder();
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
}
