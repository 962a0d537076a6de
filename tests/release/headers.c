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

TEST(the_c_headers_may_stand_in_extern_c_and_after_common_macros) {
    enter_stage();
    succeed(format("printf 'extern \"C\" {\\n#include <%s>\\n}' | c++ -x c++ -DX=1 -DN=2 "
                   "-fsyntax-only " INCLUDES " -",
                   is_usable("rigel/cuda.h") ? "rigel/cuda.h" : "rigel.h"));
}

#define STRICT_CPP "-pedantic -Wall -Wextra -Wshadow -Wconversion -Werror -fsyntax-only -Iinclude "

/* Each mistake gets one error, in plain words and with a short trail. */
static void compile_with_rigel_hpp(const char *compiler) {
    require_program(compiler);
    enter_stage();
    succeed(format("%s -std=c++20 " STRICT_CPP SOURCE_FOLDER "/examples/cmake/main.cpp", compiler));
    must_contain(shell(1, format("%s -std=c++14 -fsyntax-only include/rigel.hpp", compiler)),
                 "needs C++17");

    const char *path = SOURCE_FOLDER "/tests/cpp/mistakes.cpp";
    char *sentences = strdup(succeed(format("sed -n 's|.*// says: ||p' %s", path))), *rest = NULL;
    size_t count = occurrences(sentences, "\n");
    const char *errors =
        shell(1, format("%s -std=c++17 -fsyntax-only -Iinclude %s", compiler, path));
    assert_int_equal(occurrences(errors, " error: "), count);
    assert_in_range(occurrences(errors, "\n"), count, 20 * count);
    for (char *words = strtok_r(sentences, "\n", &rest); words; words = strtok_r(NULL, "\n", &rest))
        must_contain(errors, words);
    free(sentences);
}

TEST(rigel_hpp_gives_gcc_no_warning_and_short_errors) {
    compile_with_rigel_hpp("g++");
}

TEST(rigel_hpp_gives_clang_no_warning_and_short_errors) {
    compile_with_rigel_hpp("clang++");
}

TEST(the_header_and_the_library_have_the_version_of_the_package) {
    assert_string_equal(
        format("%d.%d.%d", RIGEL_VERSION_MAJOR, RIGEL_VERSION_MINOR, RIGEL_VERSION_PATCH),
        PACKAGE_VERSION);
    assert_string_equal(rigel_version(), PACKAGE_VERSION);
}
