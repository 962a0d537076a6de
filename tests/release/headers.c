/* Each installed header compiles alone, and twice over, with no warning. */
#include "stage.h"

static void compile_each_header(const char *compiler) {
    enter_stage();
    char *headers = strdup(succeed("find include -name '*.h' -printf '%P '")), *rest = NULL;
    must_contain(headers, "rigel.h ", "rigel/ext.h ", "rigel/starpu/starpu.h ");
    for (char *name = strtok_r(headers, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        if (is_usable(name))
            succeed(format("printf '#include <%s>\\n#include <%s>\\nint main(void);' | %s "
                           "-pedantic -Wall -Wextra -Werror -fsyntax-only " INCLUDES " -",
                           name, name, compiler));
    free(headers);
}

TEST(each_header_compiles_alone_as_c99) {
    compile_each_header("cc -x c -std=c99");
}

TEST(each_header_compiles_alone_as_c11) {
    compile_each_header("cc -x c -std=c11");
}

TEST(each_header_compiles_alone_as_cplusplus11) {
    compile_each_header("c++ -x c++ -std=c++11");
}

TEST(the_header_and_the_library_have_the_version_of_the_package) {
    assert_string_equal(
        format("%d.%d.%d", RIGEL_VERSION_MAJOR, RIGEL_VERSION_MINOR, RIGEL_VERSION_PATCH),
        PACKAGE_VERSION);
    assert_string_equal(rigel_version(), PACKAGE_VERSION);
}
